import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_twins import generators

from sav_ros.training.scenes.builder import BALL, BOX, Builder, rotation
from sav_ros.training.scenes.hazards import HAZARDS
from sav_ros.training.scenes.render import SOLID, Light, Viewpoint, render
from sav_ros.training.scenes.scene import Scene


@settings(max_examples=15)
@given(generators, st.integers(1, 5), st.integers(9, 41))
def test_a_ball_before_a_wall_has_its_depth_and_shading(rng, blocks, height):
    camera = Viewpoint(
        np.zeros(3), np.eye(3), 60.0, (8 * blocks, height / 2), (16 * blocks, height)
    )
    built, centre, turn = (
        Builder(rng, camera, 10),
        rng.normal((0, 0, 6), 0.4),
        rotation(*rng.normal(0, 0.1, 3)),
    )
    look = built.look(5, 1) | {"contrast": 0, "gloss": 0}
    built.add(turn[:, 2] * 13, turn, (99, 99, 1), BOX, look)
    built.add(centre, turn, (1, 1, 1), BALL, look)
    lamp = np.array([0.6, 0, -0.8])
    ((image, depth, seen),) = render(
        np.array(built.solids, SOLID), Light(lamp, 0.4, 0, 0, 0), [camera]
    )
    y, x = np.indices(depth.shape)
    rays = np.dstack([(x - 8 * blocks) / 60, (y - height / 2) / 60, np.ones(x.shape)])
    length, along = (rays**2).sum(2), rays @ centre
    room = along**2 - length * (centre @ centre - 1)
    true = np.where(room > 0, (along - np.sqrt(np.abs(room))) / length, 12 / (rays @ turn[:, 2]))
    normals = np.where(room[..., None] > 0, rays * true[..., None] - centre, -turn[:, 2])
    clear = np.abs(room) > 1e-2
    assert np.array_equal(seen[clear], room[clear] > 0)
    assert depth[clear] == pytest.approx(true[clear], rel=1e-3)
    lit = look["colour"] * (0.4 + 0.6 * (normals @ lamp).clip(0))[..., None]
    assert np.abs(image - lit)[clear].max() < 1.5


@pytest.mark.parametrize("seed", range(5))
def test_a_room_is_closed(seed):
    _, disparities, _ = Scene(np.random.default_rng(seed), (192, 128), 40, place="room").shoot()
    assert np.min(disparities) > 0


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_hazard_is_in_view_and_has_high_stakes(hazard):
    scene = Scene(np.random.default_rng(1), (192, 128), 40, hazard=hazard)
    disparity, high = scene.shoot()[1][0], scene.stakes > 2
    assert high.mean() > 0.01
    assert (np.median(disparity[high]) > 40) == (hazard == "too near")
