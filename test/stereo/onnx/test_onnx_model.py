import numpy as np
import pytest
from cameras import SHIFT, wall, with_box, write_folder
from commands import sav
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto
from stereo_graphs import write_graph

from sav_ros import InputError, SettingsError, StereoMatcher
from sav_ros.images import read_image, to_grey

FAR, NEAR = 8, 20
FIXED = 160, 128
LAYOUTS = {
    "two inputs": {},
    "right first": {"names": ("right", "left")},
    "unnamed": {"names": ("a", "b"), "size": FIXED},
    "stacked grey, as HITNet": {"names": ("in",), "channels": 2, "last": True, "white": 1.0},
    "stacked colour": {"names": ("in",), "channels": 6, "size": FIXED, "white": 1.0},
    "stacked in the batch": {"names": ("in",), "batch": 2},
    "two sizes, as CREStereo": {
        "names": ("init_left", "init_right", "next_left", "next_right"),
        "size": FIXED,
        "flow": True,
    },
    "backward flow, as RAFT-Stereo": {"output": "flow_up", "factor": -1, "decoy": True},
    "pixels up to 1": {"white": 1.0},
    "bytes": {"dtype": TensorProto.UINT8, "last": True, "channels": 1},
    "halves": {"dtype": TensorProto.FLOAT16},
    "small output": {"shrink": 2},
    "small output in its own pixels": {"shrink": 2, "factor": 0.5},
    "larger than the images": {"size": (368, 200)},
}


def matcher(folder, layout=None, **options):
    return StereoMatcher("onnx", weights=write_graph(folder / "g.onnx", **layout or {}), **options)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_disparity_in_the_images_own_pixels(tmp_path, layout):
    result = matcher(tmp_path, layout).process(*with_box(wall(FAR), 150, NEAR))
    for part, true in (np.s_[10:70, 40:300], FAR), (np.s_[92:148, 162:198], NEAR):
        assert np.mean(np.abs(result.disparity[part] - true) < 0.5) > 0.95
        assert result.valid[part].mean() > 0.9
    assert result.valid[:, : FAR - 1].mean() < 0.05


@pytest.mark.parametrize(
    ("layout", "said"),
    [
        ({"factor": -1}, "gave -4 and -12. .* output_scale to about -1"),
        ({"factor": 0.25}, "output_scale to about 4"),
        ({"factor": 1.1}, "gave 4.4 and 13.2"),
        ({"offset": 2}, "gave 6 and 14"),
        ({"factor": 0, "offset": 4}, "gave 4 and 4"),
        ({"factor": np.nan}, "failed its trial"),
        ({"names": ("b", "a")}, "take that image first"),
        ({"channels": 4}, r"does not take a stereo pair.*\[1, 4, 'h', 'w'\]"),
        ({"names": ("in",), "channels": 3}, "does not take a stereo pair"),
        ({"size": (32, 16)}, "the least is 48 x 24"),
    ],
)
def test_a_graph_that_would_give_wrong_distances_is_refused(tmp_path, layout, said):
    with pytest.raises(InputError, match=said):
        matcher(tmp_path, layout)


def test_a_stated_scale_is_used_and_still_tried(tmp_path):
    result = matcher(tmp_path, {"factor": -0.25}, output_scale=-4).process(*wall(FAR))
    assert np.median(result.disparity) == FAR
    for options in {"output_scale": 2}, {"pixel_scale": "byte"}:
        with pytest.raises(InputError, match="failed its trial"):
            matcher(tmp_path, {"white": 0.02}, **options)


def test_the_range_is_moved_to_the_graph_and_bounds_what_is_valid(tmp_path):
    model = matcher(tmp_path, min_disparity=30, max_disparity=50)
    result = model.process(*wall(40))
    assert np.median(result.disparity[result.valid]) == 40
    assert result.valid[:, 60:].mean() > 0.9
    assert not result.valid[:, :39].any()
    model.set_range(-10, 5)
    assert np.median(model.process(*wall(-4)).disparity) == -4
    assert model.process(*wall(FAR)).valid.mean() < 0.01


def test_what_is_no_graph_or_no_device_is_named(tmp_path):
    (text := tmp_path / "text.onnx").write_text("version https://git-lfs")
    for weights, said in (text, "cannot load .*text.onnx"), (tmp_path / "no.onnx", "not a file"):
        with pytest.raises(InputError, match=said):
            StereoMatcher("onnx", weights=weights)
    with pytest.raises(SettingsError, match="needs weights"):
        StereoMatcher("onnx")
    with pytest.raises(SettingsError, match=r"'abacus'; this ONNX Runtime offers only .*cpu"):
        matcher(tmp_path, device="abacus")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return [matcher(tmp_path_factory.mktemp("g"), each) for each in ({}, {"size": (64, 48)})]


@settings(max_examples=15)
@given(st.integers(1, 90), st.integers(1, 70), st.booleans(), st.integers(0, 1))
def test_any_size_gives_whole_maps_of_that_size(models, width, height, grey, which):
    left, right = (view[:height, :width] for view in wall(FAR))
    result = models[which].process(to_grey(left) if grey else left, right)
    assert result.disparity.shape == result.valid.shape == (height, width)
    assert result.disparity.dtype == result.confidence.dtype == np.float32
    assert np.isfinite(result.disparity).all()


def test_sav_run_takes_a_graph(tmp_path):
    options = "--model", "onnx", "--weights", write_graph(tmp_path / "net.onnx")
    sav("run", write_folder(tmp_path / "in", 1), "-o", tmp_path / "out", *options)
    assert np.median(read_image(tmp_path / "out/disp/000000.png")) == SHIFT * 256
