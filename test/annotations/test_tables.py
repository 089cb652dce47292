from contextlib import suppress
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sav_ros import InputError
from sav_ros.annotations.tables import POINT, read_marks
from sav_ros.annotations.viame import Tracks
from sav_ros.recordings.table_writer import TableWriter


def points(folder, text):
    (folder / "points.csv").write_bytes(text.encode())
    return read_marks(folder / "points.csv", POINT)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n10.5,20\n30,40\n",
        "\ufeffX;Y\r\n10,5;20\r\n;\r\n30;40",
        "My points\n\nY\tX (px)\n20\t10.5\n40\t30\n",
        "10.5 20\n30  40\n",
        'name, x, y, note\n"a, b", 10.5, 20, first\nc, 30, 40\n',
        "label,x,y\n#1,10.5,20\n# a remark, with commas, in it\n#2,30,40\n",
        "#1;10,5;20\n#2;30;40\n",
        "x,y\n10.5,20,# sharp\n#50,60\n30,40\n",
        "# the x and y of two points\n# x y\n10.5 20\n30 40\n",
        "#,x,y,note\n1,10.5,20\n2,30,40\n",
        "label,x,y\na;b,10.5,20\nc;d,30,40\n",
        "label,x,y\na,10.5,20\ntotal,30,40\nTotal,40.5,60\n",
        "left_x_px,y_left\n10.5,20\n30,40\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert [mark.pixels for mark in points(tmp_path, text)] == [((10.5, 20),), ((30, 40),)]


@pytest.mark.parametrize(
    "right", ["right_x,right_y", "x_right,y_right", "xR,yR", "R x (px),R y (px)"]
)
def test_the_right_image_has_many_spellings(tmp_path, right):
    marks = points(tmp_path, f"x,y,{right}\n9,2,3,4\n9,2\n")
    assert [mark.placed for mark in marks] == [((3, 4),), (None,)]


def test_a_refused_candidate_is_not_taken_for_a_match(tmp_path):
    marks = points(tmp_path, "accepted,x,y,right_x,right_y\nTrue,9,2,3,4\nFALSE,9,2,3,4\n")
    assert [mark.placed for mark in marks] == [((3, 4),), (None,)]


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1\xa0250,5", "1'250.50"])
def test_thousands_that_are_beyond_doubt(tmp_path, cell):
    assert points(tmp_path, f'x,y\n"{cell}",2\n')[0].pixels == ((1250.5, 2),)


def test_no_column_is_lost(tmp_path):
    (mark,) = points(tmp_path, "File name,Frame,ID,x,y,species,,species\na.png,7.0,k,1,2,cod,b,c\n")
    assert (mark.image, mark.frame, mark.label) == ("a.png", 7, "k")
    assert mark.others == {"species": "cod", "column 7": "b", "column 8": "c"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x,y\n1,two\n", "line 2: 'two'"),
        ("x;y\n1,200;5\n", "could be 1200"),
        ("x;y\n1.200;5\n", "could be 1200"),
        ("1,2,3\n", "needs a header"),
        ("row,column\n1,2\n", "needs a header"),
        ("x,y\n", "no points"),
        ("label,x,y\na,200,5,100,25\n", "line 2 has 5 cells"),
        ("label,x,y\n#1,200,ten\n", "'ten'"),
        ("x,y,right_x\n1,2,3\n", "not right_y"),
        ("x,y,right_x,right_y\n1,2,3\n", "line 2: ''"),
        ("x,y,left_x\n1,2,3\n", "two columns for x"),
        ("frame,x,y\n1.5,2,3\n", "not a whole number"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        points(tmp_path, text)


@given(st.lists(st.sampled_from([*'xy12.,;"\n\t -#e\0', "(kp) head 1 2", "0,a,1,1,1,2,2,1,0,"])))
def test_any_text_gives_a_table_or_our_error(tmp_path_factory, pieces):
    folder = tmp_path_factory.getbasetemp()
    with suppress(InputError):
        assert all(len(mark.pixels) == 1 for mark in points(folder, "".join(pieces)))
    with suppress(InputError):
        assert Tracks.read(folder / "points.csv").detections


def test_text_never_becomes_a_formula():
    TableWriter(text := StringIO()).write(["=1+1", "@a", "-1.5", -2.0, float("nan")])
    assert text.getvalue() == "'=1+1,'@a,-1.5,-2,\n"
