"""The folder of `sav run`: which of its files are ours, and when they may be replaced."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sav_ros.errors import InputError
from sav_ros.recordings.files import Output, remove, write_whole

FORMAT = 1
DESCRIPTION = "run.json"
_UNLISTED = "disp", "clouds", "bag", "preview.mp4", "frames.csv"
"""What a run.json without `written` stands for."""
_NAMES = *_UNLISTED, "depth", "left", "right"
_FRAME_FILE = re.compile(r"\.?\d{6,}\.(png|pfm|ply)(\.partial)?")
_BAG_FILES = "bag.mcap", "metadata.yaml"
_RESERVE = 2**21
"""Bytes kept for closing: the bag's last chunk, the video's last frames and both descriptions."""
_INDEX_BYTES = 512
"""The most that one frame adds to the indexes that a bag and a video end with, for each topic."""


class RunFolder:
    """A context manager. A first run writes in place, so that an interruption keeps its frames.

    A later one writes beside the earlier results, and takes their place only when it succeeds.
    """

    def __init__(self, path: Path, names: list[str], inputs: list[Path], overwrite: bool) -> None:
        """`names` are the files and folders to be written, beside run.json."""
        if any(path.resolve() == each.resolve() for each in inputs):
            raise InputError(f"{path} is the input; choose another --output")
        self._path, self._names = path, names
        earlier = _written_in(path)
        for target in (path / name for name in (*names, DESCRIPTION) if name not in earlier):
            if target.exists():
                raise InputError(
                    f"{target} exists and is not from `sav run`; choose another --output"
                )
        targets = (path / name for name in dict.fromkeys([*names, *earlier, DESCRIPTION]))
        self._output = Output(*targets, inputs=inputs, overwrite=overwrite, ours=self._is_ours)
        self._frames = 0

    def __enter__(self) -> "RunFolder":
        with ExitStack() as stack:
            stack.enter_context(self._output)
            self._reserve = stack.enter_context(tempfile.TemporaryFile(buffering=0, dir=self._path))
            self._reserve.write(bytes(_RESERVE))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def __truediv__(self, name: str) -> Path:
        """Where to write one of `names` now."""
        target = self._path / name
        return self._output.draft(target) if self._output.existing else target

    def check_room(self, size: int, indexes: int) -> None:
        """Refuse a frame of up to `size` bytes that would leave no room to finish the files."""
        self._frames += 1
        if shutil.disk_usage(self._path).free < size + self._frames * indexes * _INDEX_BYTES:
            raise InputError(
                f"the disk that holds {self._path} is full after {self._frames - 1} frames"
            )

    def release_reserve(self) -> None:
        """Give back the room that was kept, in case another program has filled the disk."""
        self._reserve.close()

    def record(self, **about: Any) -> None:
        """Write run.json."""
        about = {"format": FORMAT, **about, "written": self._names}
        write_whole(self / DESCRIPTION, json.dumps(about, indent=1).encode())

    def discard(self) -> None:
        """Remove what this run has written."""
        for name in *self._names, DESCRIPTION:
            remove(self / name)

    def _is_ours(self, path: Path) -> bool:
        *folders, name = path.relative_to(self._path).parts
        if folders == ["bag"]:
            return name in _BAG_FILES
        return not folders or (len(folders) == 1 and bool(_FRAME_FILE.fullmatch(name)))


def _written_in(folder: Path) -> Iterable[str]:
    """The names that an earlier `sav run` wrote there."""
    try:
        about = json.loads((folder / DESCRIPTION).read_bytes())
        if about["format"] == FORMAT and {"input", "complete", "notes", "settings"} <= about.keys():
            return [DESCRIPTION, *(n for n in about.get("written", _UNLISTED) if n in _NAMES)]
    except (OSError, ValueError, TypeError, KeyError):
        pass
    return []
