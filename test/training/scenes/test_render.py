import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from stream_twins import generators

from sav_ros.training.scenes.builder import BALL, BOX, Builder, rotation
from sav_ros.training.scenes.hazards import HAZARDS
from sav_ros.training.scenes.render import SOLID, Caster, Light, Viewpoint, render
from sav_ros.training.scenes.scene import Scene
from sav_ros.training.scenes.textures import SIDE, atlas

AMBIENT = Light(np.array([0, 0, -1.0]), 1, 0, 0, 0)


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


@pytest.mark.parametrize("seed", range(4))
def test_more_rays_soften_edges_and_leave_the_truth(seed):
    scene = Scene(np.random.default_rng(seed), (192, 128), 40, place="street")
    (jagged, truth, _), (smooth, same, _) = scene.shoot(), scene.shoot(rays=2)
    assert np.mean(np.abs(np.subtract(truth, same)) > 0.01) < 0.002
    assert np.mean(smooth) == pytest.approx(np.mean(jagged), abs=1.5)
    edges = np.abs(np.diff(truth[0])) > 3
    before, after = (np.abs(np.diff(x[0].sum(2, int)))[edges].mean() for x in (jagged, smooth))
    assert after < 0.9 * before


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_hazard_is_in_view_and_has_high_stakes(hazard):
    scene = Scene(np.random.default_rng(1), (192, 128), 40, hazard=hazard)
    disparity, high = scene.shoot()[1][0], scene.stakes > 2
    assert high.mean() > 0.01
    assert (np.median(disparity[high]) > 40) == (hazard == "too near")


def plain_wall(rng, **look):
    camera = Viewpoint(np.zeros(3), np.eye(3), 64.0, (32, 24), (64, 48))
    built = Builder(rng, camera, 10)
    look = built.look(5, 1) | {"contrast": 0, "gloss": 0, "colour": np.full(3, 200)} | look
    built.add((0, 0, 17), np.eye(3), (99, 99, 1), BOX, look)
    return built, look


@settings(max_examples=15)
@given(generators, st.sampled_from([(1.5, 0), (5, 1), (10, 2)]))
def test_a_texture_is_sampled_bilinearly_at_its_level(rng, density_and_level):
    density, level = density_and_level
    built, look = plain_wall(rng, contrast=1, density=density)
    ((image, _, _),) = render(np.array(built.solids, SOLID), AMBIENT, [built.camera])
    side, start = SIDE >> level, sum((SIDE >> n) ** 2 for n in range(level))
    tile = atlas()[look["texture"], start : start + side**2].reshape(side, side, 4)
    y, x = np.indices((48, 64))
    place = ((x - 32) + 1j * (y - 24)) / 4 * complex(*look["turn"]) * density / 2**level
    at = place.imag - 0.5, place.real - 0.5
    for channel in range(3):
        true = map_coordinates(tile[..., channel], at, float, order=1, mode="grid-wrap")
        assert np.abs(image[..., channel] - true).max() < 1.1


def test_a_ball_casts_its_shadow_on_the_wall():
    built, look = plain_wall(np.random.default_rng(0))
    built.add((0, 0, 8), np.eye(3), (1, 1, 1), BALL, look)
    lamp = Viewpoint(np.array([-4.0, 0, 0]), np.eye(3), 32.0, (32, 24), (64, 48))
    solids = np.array(built.solids, SOLID)
    ((image, _, _),) = render(solids, AMBIENT, [built.camera], Caster(lamp, 0.5, 0.7))
    assert image[24, [16, 32, 48], 0].tolist() == [200, 200, 100]


def test_some_fences_look_like_paint_on_the_wall_behind():
    painted = 0
    for seed in range(16):
        scene = Scene(np.random.default_rng(seed), (192, 128), 40, place="wall", hazard="fence")
        left, right = scene.shoot()[1]
        shift, fence = round(float(left.min())), [each > 1.3 * left.min() for each in (left, right)]
        same = fence[0][:, shift:] == fence[1][:, : 192 - shift]
        striped = np.diff(fence[0]).mean() > 0.05
        painted += striped and same.mean() > 0.88
    assert painted >= 2
