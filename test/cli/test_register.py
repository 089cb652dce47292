import numpy as np
import pytest
from click.testing import CliRunner
from posters import poster

from sav_ros.cli import main
from sav_ros.images import read_images, write_image

PICTURE = poster(1, (240, 180))


def register(folder, moving, *options):
    write_image(folder / "a.png", PICTURE)
    write_image(folder / "b.png", moving)
    files = [str(folder / name) for name in ("a.png", "b.png", "out")]
    return CliRunner().invoke(main, ["register", *files[:2], "-o", files[2], *options])


def test_writes_the_matrix_and_the_overlay(tmp_path):
    result = register(tmp_path, PICTURE[20:, 30:].astype(np.uint16) * 256)
    assert result.exit_code == 0, result.output
    matrix = np.loadtxt(tmp_path / "out/homography.txt")
    assert matrix == pytest.approx(np.array([[1, 0, -30], [0, 1, -20], [0, 0, 1]]), abs=0.05)
    assert read_images(tmp_path / "out/overlay.png")[0].shape == PICTURE.shape


def test_overwrites_only_when_asked(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/overlay.png").write_text("mine")
    assert "--overwrite" in register(tmp_path, PICTURE).output
    assert (tmp_path / "out/overlay.png").read_text() == "mine"
    assert register(tmp_path, PICTURE, "--overwrite").exit_code == 0


def test_unrelated_pictures_write_nothing(tmp_path):
    result = register(tmp_path, poster(2, (120, 90)))
    assert result.exit_code == 1
    assert "no plane in common" in result.output
    assert not (tmp_path / "out").exists()
