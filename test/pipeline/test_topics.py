import pytest

from sav_ros.pipeline.topics import infos_for, looks_raw


@pytest.mark.parametrize(
    ("topic", "raw"),
    [
        ("/left/image_raw/compressed", True),
        ("/direct/left/image_color", True),
        ("/left/image_unrectified", True),
        ("/camera/infra1/image_rect_raw", False),
        ("/zed/left/color/rect/image", False),
        ("/camtrawl/left/image", None),
    ],
)
def test_what_a_name_suggests(topic, raw):
    assert looks_raw(topic) is raw


def both(pattern):
    return [pattern.format(side) for side in ("left", "right")]


@pytest.mark.parametrize(
    ("image", "wanted", "others"),
    [
        ("/s/{}/image_rect/compressed", "/s/{}/camera_info", ["/{}/camera_info"]),
        ("/s/{}_image", "/s/{}_camera_info", ["/s/camera_info"]),
        ("/s/{}", "/s/{}/camera_info", []),
        ("/s/image/{}", "/s/camera_info/{}", []),
        ("/s/{}/image_raw", "/s/{}/camera_info_raw", ["/s/{}/camera_info"]),
        ("/s/{}/image_raw", "/s/{}/camera_info", ["/s/{}/camera_info_rect"]),
        ("/s/{}/image_rect", "/s/{}/camera_info", ["/s/{}/camera_info_raw"]),
        ("/s/{}/image", "/s/{}/camera_info", ["/s/{}/camera_info_rect"]),
        ("/zed/{}_raw/image_raw_color", "/zed/{}_raw/camera_info", ["/zed/{}/camera_info"]),
        ("/zed/{}/color/rect/image", "/zed/{}/color/rect/camera_info", ["/zed/{}/camera_info"]),
        ("/front/{}/image_rect", None, ["/rear/{}/camera_info", "/{}/camera_info"]),
        ("/s/{}_image", None, ["/s/camera_info"]),
        ("/s/{}/image_raw", None, ["/s/{}/camera_info_rect", "/s/{}/depth/camera_info"]),
    ],
)
def test_each_image_gets_its_own_camera_info_or_none(image, wanted, others):
    expected = both(wanted) if wanted else [None, None]
    known = {topic for pattern in filter(None, [wanted, *others]) for topic in both(pattern)}
    assert infos_for(both(image), known) == expected


def test_a_side_by_side_image_gets_both():
    known = both("/usb/{}/camera_info")
    assert infos_for(["/usb/image_raw"], [*known, "/usb/camera_info"]) == known
