import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from object_scenes import CAMERA, Solid, errors, frame_of, marked, photographed, room
from rendered_rigs import turn

from sav_ros import InputError, SettingsError
from sav_ros.geometry.clouds import Projection
from sav_ros.matching.objects import locate_objects


def test_rendered_things_are_placed_and_sized():
    rows = []
    for seed in range(8):
        frame = frame_of(scene := room(seed))
        for marking in "slack", "masks":
            rows += list(errors(frame.locate(**marked(scene, marking)), scene))
    accepted = np.abs(rows)[np.isfinite(rows).all(axis=1)]
    assert len(accepted) >= 0.65 * len(rows)
    assert ((accepted < (0.02, 0.1, 0.1, 3)).mean(axis=0) >= (0.97, 0.9, 0.9, 0.9)).all()


@pytest.mark.parametrize("slack", [0, 4, 8])
def test_a_thin_leg_is_told_from_floor_and_wall(slack):
    leg = Solid("leg", np.array([0.1, 0.1, 1.2]), np.array([0.015, 0.3, 0.015]))
    scene = photographed([leg], 0.4, 0, 2.5, seed=slack)
    found = frame_of(scene).locate(scene.boxes + slack * np.array([-1, -1, 1, 1]))
    assert found.centres == pytest.approx(scene.centres, abs=0.015)
    assert found.sizes[0, :2] == pytest.approx((0.03, 0.6), rel=0.1)


def painted(*cards, camera=CAMERA):
    """Exact depth of a floor, a wall at 4 m and cards (x1, y1, x2, y2, depth), and a picture."""
    rows = np.arange(480, dtype=np.float32)[:, None] + np.zeros(640, np.float32)
    depth = np.minimum(250 / (rows - 239.5).clip(1), 4)
    image = np.full(depth.shape, 60, np.uint8)
    for x1, y1, x2, y2, z in cards:
        depth[y1:y2, x1:x2], image[y1:y2, x1:x2] = z, 200 - 20 * np.nan_to_num(z)
    return depth, depth**2 / 200, camera, image


@given(st.integers(60, 400), st.integers(20, 150), st.floats(0.8, 2), st.integers(0, 6))
def test_a_card_of_exact_depth_is_measured_to_a_pixel(x, width, z, slack):
    x = x if width > 40 else 300
    box = np.array([x, 100, x + width, 280])
    found = locate_objects(*painted((*box, z)), box - 0.5 + slack * np.array([-1, -1, 1, 1]))
    middle = (x + width / 2 - 320) * z / 500, -50 * z / 500, z
    assert found.centres[0] == pytest.approx(middle, abs=z / 500)
    assert found.sizes[0] == pytest.approx((width * z / 500, 180 * z / 500, 0), abs=z / 500)


def test_centres_are_in_the_cameras_own_frame():
    card, turned = (300, 100, 380, 280, 2), Projection(500, 500, 319.5, 239.5, 0.12, 0, turn(y=5))
    plain, found = (locate_objects(*painted(card, camera=c), card[:4]) for c in (CAMERA, turned))
    assert found.centres[0] == pytest.approx(turn(y=5) @ plain.centres[0])


@pytest.mark.parametrize(
    ("others", "box"),
    [
        ([(200, 200, 500, 230, 1)], (296, 96, 384, 284)),  # a rail across it
        ([(350, 240, 460, 330, 1)], (296, 96, 384, 284)),  # something before its corner
        ([(380, 90, 460, 280, 2), (220, 90, 300, 280, 2)], (300, 100, 379, 279)),  # one of a row
        ([(380, 90, 480, 280, 1), (200, 90, 300, 280, 1)], (300, 100, 379, 279)),  # in a doorway
        ([(310, 110, 370, 270, np.nan)], (296, 96, 384, 284)),  # blank but for its edges
    ],
)
def test_its_neighbours_do_not_move_an_object(others, box):
    found = locate_objects(*painted((300, 100, 380, 280, 2), *others), box)
    assert found.centres[0, 2] == pytest.approx(2)
    assert found.sizes[0, 0] == pytest.approx(0.32, rel=0.03)


@pytest.mark.parametrize(
    ("cards", "box", "reason"),
    [
        ([], (200, 350, 300, 450), "nothing stands out"),
        ([], (200, 50, 216, 200), "nothing stands out"),  # a leg that the matcher missed
        ([(204, 50, 212, 200, np.nan)], (200, 50, 216, 200), "valid depth|nothing stands out"),
        ([(190, 40, 310, 210, np.nan)], (200, 50, 300, 200), "too little valid depth"),
        ([(200, 50, 300, 200, 2), (225, 80, 280, 170, 1)], (200, 50, 300, 200), "several"),
        ([(100, 50, 400, 200, 2), (180, 0, 250, 300, 1)], (200, 50, 300, 200), "nothing"),
        ([(150, 0, 350, 230, 40), (220, 80, 280, 150, 20)], (220, 80, 280, 150), "too far"),
        ([(300, 50, 303, 200, 1)], (296, 46, 307, 204), "too thin"),
        ([], (700, 50, 800, 200), "outside"),
        ([], (300, 50, 200, 200), "empty"),
        ([], (np.nan, 50, 200, 200), "empty"),
    ],
)
def test_a_refusal_says_why(cards, box, reason):
    found = locate_objects(*painted(*cards), [box])
    assert any(each in found.reasons[0] for each in reason.split("|"))
    assert np.isnan([*found.centres[0], *found.sizes[0], found.uncertainty[0]]).all()


def test_clutter_behind_a_thing_that_fits_its_box_is_left_out():
    cross = (200, 90, 300, 160, 1), (230, 50, 270, 200, 1)
    found = locate_objects(*painted((200, 50, 300, 200, 3), *cross), (199, 49, 300, 200))
    assert found.centres[0, 2] == pytest.approx(1)


def test_a_far_object_is_given_to_those_who_ask():
    maps = painted((150, 0, 350, 230, 40), (220, 80, 280, 150, 20))
    found = locate_objects(*maps, (220, 80, 280, 150), max_range_error=0.1, max_width_error=1)
    assert found.centres[0, 2] == pytest.approx(20)
    assert 0.4 < found.uncertainty[0] < 2


@given(st.integers(0, 999), st.lists(st.floats(-20, 90) | st.floats(), min_size=4, max_size=4))
def test_any_box_on_any_depth_gives_numbers_or_a_reason(seed, box):
    rng = np.random.default_rng(seed)
    cells = rng.choice([1, 1, 1.02, 3, np.nan, 0, np.inf], rng.integers(1, 9, 2))
    depth = np.kron(cells, np.ones(rng.integers(1, 12, 2))).astype(np.float32)
    left, right = rng.integers(0, 256, (2, *depth.shape, 3), np.uint8)
    maps = depth, depth / 100, Projection(200, 200, 30, 30, 0.1), left
    for found in (
        locate_objects(*maps, [box, (-np.inf, -np.inf, np.inf, np.inf)], right=right),
        locate_objects(*maps, masks=[depth == 1, depth == 3, depth == 7], right=right),
    ):
        numbers = np.column_stack([found.centres, found.sizes, found.uncertainty])
        assert (np.isfinite(numbers) == found.accepted[:, None]).all()
        assert (numbers[found.accepted, 2:] >= 0).all()


def test_bad_input_is_named():
    maps = painted()
    assert locate_objects(*maps, []).centres.shape == (0, 3)
    for asked, complaint in (
        ({}, "boxes or masks"),
        ({"boxes": [[1, 2, 3, 4, 0.9]]}, "N x 4"),
        ({"boxes": "cat"}, "numbers"),
        ({"boxes": np.zeros((10_001, 4))}, "limit"),
        ({"masks": np.zeros((1, 240, 320))}, "N x 480 x 640"),
        ({"boxes": [], "right": maps[3][::2]}, "640 x 240"),
    ):
        with pytest.raises(InputError, match=complaint):
            locate_objects(*maps, **asked)
    with pytest.raises(SettingsError, match="max_range_error"):
        locate_objects(*maps, [], max_range_error=0)
