from fractions import Fraction

import pytest

pytest.importorskip("torch")

import torch
from paper_weights import narrow_network, save_narrow

from sav_ros import InputError
from sav_ros.stereo.paper.checkpoint import checkpoint_of, load_network, load_prior


@pytest.mark.parametrize("wrapper", [None, "model", "state_dict"])
@pytest.mark.parametrize("prefix", ["", "module."])
def test_wrappers_and_prefixes_give_the_same_network(tmp_path, monkeypatch, wrapper, prefix):
    saved = narrow_network()
    # The authors' files name no widths, so let the published ones be the narrow ones.
    monkeypatch.setattr("sav_ros.stereo.paper.checkpoint.Widths", lambda: saved.widths)
    tensors = {prefix + name: value + 1 for name, value in saved.state_dict().items()}
    torch.save({wrapper: tensors, "step": 7} if wrapper else tensors, tmp_path / "a.pth")
    loaded = load_network(tmp_path / "a.pth").state_dict()
    assert all(torch.equal(loaded[k.removeprefix(prefix)], v) for k, v in tensors.items())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c: c["model"].pop("adapter.bias"), "lacks 1 tensors, first adapter.bias"),
        (lambda c: c["model"].update(extra=torch.ones(1)), "extra does not belong"),
        (lambda c: c["model"].update({"adapter.bias": torch.ones(5)}), r"\(5,\), not \(4,\)"),
        (lambda c: c["model"]["adapter.bias"].fill_(torch.nan), "adapter.bias holds NaN"),
        (lambda c: c["widths"].update(colour=3), "unusable widths"),
        (lambda c: c.update(note=Fraction(1, 2)), "plain tensors"),
    ],
)
def test_loading_is_strict(tmp_path, damage, message):
    checkpoint = checkpoint_of(narrow_network())
    damage(checkpoint)
    torch.save(checkpoint, tmp_path / "a.pth")
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "a.pth")


def test_files_that_are_no_checkpoint_are_named(tmp_path):
    whole = save_narrow(tmp_path / "whole.pth").read_bytes()
    (tmp_path / "cut.pth").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "page.pth").write_text("<html>Download quota exceeded</html>")
    (tmp_path / "empty.pth").touch()
    torch.save([torch.ones(1)], tmp_path / "list.pth")
    for name in ("cut.pth", "page.pth", "empty.pth", "list.pth", "absent.pth"):
        with pytest.raises(InputError, match=name):
            load_network(tmp_path / name)


def test_a_stereo_checkpoint_is_not_taken_for_a_prior(tmp_path):
    with pytest.raises(InputError, match="not a Video Depth Anything Small checkpoint"):
        load_prior(narrow_network(), save_narrow(tmp_path / "a.pth"))
