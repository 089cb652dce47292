"""What topics' names say: whether images are raw, and which camera_info is theirs."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

_RECTIFIED = {"rect", "rectified"}
_RAW = {"raw", "unrect", "unrectified", "distorted"}
_SIDES = (
    {"left", "l", "infra1", "cam0", "camera0", "lcam"},
    {"right", "r", "infra2", "cam1", "camera1", "rcam"},
)
_KINDS = _RAW | _RECTIFIED | {"color", "mono", "gray", "grey"}
_MAX_LISTED = 6


def looks_raw(topic: str) -> bool | None:
    """Whether drivers and image_proc give this name to raw images; None if it says nothing."""
    words = _words(topic)
    if words & _RECTIFIED:  # even with "raw", which then means uncompressed
        return False
    plain = re.search(r"/image_(color|mono)(/compressed)?$", f"/{topic}")
    return True if words & _RAW or plain else None


def info_beside(image: str) -> str:
    """Where image_transport puts an image topic's camera_info."""
    return str(PurePosixPath(image.removesuffix("/compressed")).parent / "camera_info")


def infos_for(images: Sequence[str], known: Collection[str]) -> list[str | None]:
    """The left and right of the `known` camera_info topics; None where none clearly belongs.

    `images` is the left and right image topics, or one that holds both views.
    """
    found = [_best(image, known, side) for side, image in enumerate(_views(images))]
    return found if found[0] != found[1] else [None, None]


def rival_infos(images: Sequence[str], known: Collection[str]) -> list[str]:
    """These cameras' own of the `known` camera_info topics, for raw or rectified images."""
    views = list(enumerate(_views(images)))
    return [topic for topic in known if any(_belongs(topic, view, side) for side, view in views)]


def unused_infos(known: Collection[str], used: Collection[str]) -> str:
    """A sentence on the `known` camera_info topics that are not `used`; empty if there are none."""
    spare = sorted(set(known) - set(used))
    more = f" and {len(spare) - _MAX_LISTED} more" if len(spare) > _MAX_LISTED else ""
    return f"camera_info on {', '.join(spare[:_MAX_LISTED])}{more} is not used" if spare else ""


def _views(images: Sequence[str]) -> list[str]:
    """Side-by-side drivers name each camera_info as if its half had a topic."""
    paths = [PurePosixPath(image.removesuffix("/compressed")) for image in images]
    if len(paths) == 1:
        paths = [paths[0].parent / side / paths[0].name for side in ("left", "right")]
    return list(map(str, paths))


def _best(image: str, known: Collection[str], side: int) -> str | None:
    raw, beside = looks_raw(image), info_beside(image)
    ranks = {
        topic: (len(_words(topic) & _words(image)), topic == beside, looks_raw(topic) is None)
        for topic in known
        # Some drivers give the raw and the rectified images a camera_info each.
        if _belongs(topic, image, side)
        and (topic == beside or raw is None or looks_raw(topic) in (None, raw))
    }
    best = [topic for topic, rank in ranks.items() if rank == max(ranks.values())]
    return best[0] if len(best) == 1 else None


def _belongs(info: str, image: str, side: int) -> bool:
    """Whether it lies beside or under the image, or elsewhere by the same namespaces and side."""
    path, words = PurePosixPath(image), _words(info) - _KINDS
    if not words <= _words(image):  # a word of its own, such as depth or rear: another camera's
        return False
    if PurePosixPath(info).parent in (path, path.parent):
        return True
    return bool(words & _SIDES[side]) and _words(str(path.parent)) - _KINDS <= words


def _words(topic: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", topic).lower()
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(cam(era)?_?)?info|image", "_", spaced)))
