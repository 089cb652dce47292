import io
from contextlib import suppress

import numpy as np
import pytest

from sav_ros import InputError, StereoMatcher, npz
from sav_ros.stereo.stream.weights import SHIPPED


def archive(save, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_to_any_byte_is_refused_or_harmless(save):
    whole, refused = archive(save, first=np.eye(3)), 0
    for at in range(len(whole)):
        for byte in 0, 1, 12, 14, 99, 255:  # among them, flags of encryption and other codecs
            refused += 1
            with suppress(ValueError):
                found = npz.read_npz(io.BytesIO(whole[:at] + bytes([byte]) + whole[at + 1 :]))
                assert all(np.array_equal(each, np.eye(3)) for each in found.values())
                refused -= 1
    assert refused > 2 * len(whole)


def test_an_archive_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(npz, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to over 1000"):
        npz.read_npz(io.BytesIO(archive(np.savez_compressed, zeros=np.zeros(1000))))


def test_weights_with_a_broken_stream_are_refused_by_name(tmp_path):
    whole = SHIPPED.read_bytes()
    (tmp_path / "torn.npz").write_bytes(whole[:200] + b"\xff" * 200 + whole[400:])
    with pytest.raises(InputError, match=r"torn\.npz"):
        StereoMatcher(weights=tmp_path / "torn.npz")
