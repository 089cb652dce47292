"""Telling what kind of recording a path is."""

from collections.abc import Mapping
from pathlib import Path

from sav_ros.errors import InputError
from sav_ros.recordings.bags.parts import storage_files
from sav_ros.recordings.folders import PICTURES, FolderRecording, pictures_in
from sav_ros.recordings.picture_names import by_side
from sav_ros.recordings.recording import Recording
from sav_ros.recordings.settings import RecordingSettings
from sav_ros.recordings.videos import VIDEOS, VideoRecording


def is_one_view(path: Path) -> bool:
    """Whether it is a video, a picture or a folder of nothing but frames: half of a recording."""
    if not path.is_dir():
        return path.suffix.lower() in VIDEOS + PICTURES
    pictures = pictures_in(path)
    both = all(by_side(pictures)) or any(each.stem.lower() == "im1" for each in pictures)
    return bool(pictures) and not both and not any(map(Path.is_dir, path.iterdir()))


def open_recording(
    paths: list[Path], settings: RecordingSettings, maps: Mapping[str, str] | None = None
) -> Recording:
    """One bag, folder, or side-by-side file; or a left and a right video, picture or folder.

    `maps` names a bag's depth or disparity topics, to be read with its pairs.
    """
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist")
    kinds = {_kind(path) for path in paths}
    if kinds == {"bag"} and len(paths) == 1:
        from sav_ros.recordings.bags.recording import BagRecording

        return BagRecording(paths[0], settings, maps or {})
    if len(kinds) != 1 or len(paths) > 2 or "bag" in kinds:
        raise InputError(
            f"{', '.join(map(str, paths))} are not one recording: give a bag or a folder, or a "
            "left and a right video, picture or folder"
        )
    if maps:
        raise InputError(f"{paths[0]} is not a bag, so it has no topic {next(iter(maps.values()))}")
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise InputError(f"{paths[0]} is given as both the left and the right view")
    if len(paths) == 2 and settings.side_by_side:
        raise InputError(f"{paths[0]} and {paths[1]} are two views, so they are not side by side")
    if len(paths) == 1 and kinds != {"folder"} and not settings.side_by_side:
        raise InputError(
            f"{paths[0]} is one {kinds.pop()}: give the right camera's too or, if it holds both "
            "views, --layout side_by_side"
        )
    return (VideoRecording if kinds == {"video"} else FolderRecording)(paths, settings)


def _kind(path: Path) -> str:
    if path.is_file() and path.suffix.lower() in VIDEOS + PICTURES:
        return "video" if path.suffix.lower() in VIDEOS else "picture"
    if storage_files(path):
        return "bag"
    if path.is_file():
        raise InputError(f"{path} is not a bag (.mcap, .db3, .bag), a video or a picture")
    return "folder"
