from contextlib import suppress
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sav_ros import InputError
from sav_ros.annotations.tables import read_points
from sav_ros.annotations.viame import Tracks
from sav_ros.recordings.table_writer import TableWriter


def points(folder, text):
    (folder / "points.csv").write_bytes(text.encode())
    return read_points(folder / "points.csv", ["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n10.5,20\n30,40\n",
        "\ufeffX;Y\r\n10,5;20\r\n;\r\n30;40",
        "My points\n\nY\tX (px)\n20\t10.5\n40\t30\n",
        "10.5 20\n30  40\n",
        'name, x, y, note\n"a, b", 10.5, 20, first\nc, 30, 40\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert points(tmp_path, text).values.tolist() == [[10.5, 20], [30, 40]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x,y\n1,two\n", "line 2: 'two'"),
        ("x;y\n1,200;5\n", "could be 1200"),
        ("1,2,3\n", "needs a header"),
        ("row,column\n1,2\n", "needs a header"),
        ("x,y\n", "no points"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        points(tmp_path, text)


@given(st.lists(st.sampled_from([*'xy12.,;"\n\t -#e\0', "(kp) head 1 2", "0,a,1,1,1,2,2,1,0,"])))
def test_any_text_gives_a_table_or_our_error(tmp_path_factory, pieces):
    folder = tmp_path_factory.getbasetemp()
    with suppress(InputError):
        assert points(folder, "".join(pieces)).values.shape[1] == 2
    with suppress(InputError):
        assert Tracks.read(folder / "points.csv").detections


def test_text_never_becomes_a_formula():
    TableWriter(text := StringIO()).write(["=1+1", "@a", "-1.5", -2.0, float("nan")])
    assert text.getvalue() == "'=1+1,'@a,-1.5,-2,\n"
