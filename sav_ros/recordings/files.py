"""How every command writes: it claims its output, and replaces nothing until it has succeeded."""

import fcntl
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sav_ros.errors import InputError
from sav_ros.settings import Settings

INTERRUPTS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Output:
    """A context manager for the files and folders, `targets`, that one command may write.

    Entering claims them, and refuses any that is an input, or that exists without `overwrite`.
    Leaving without an error gives each draft its target's name, and removes earlier targets that
    have no draft, which are stale. Leaving with one changes nothing.

    `ours` says whether an existing file is an earlier result. Without its word nothing is replaced
    that lies inside an input folder or a target folder.
    """

    def __init__(
        self,
        *targets: Path | None,
        inputs: Iterable[Path | str | None] = (),
        overwrite: bool = False,
        ours: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        self._targets = [target for target in targets if target]
        self._inputs = [Path(path) for path in inputs if path]
        self._overwrite, self._ours = overwrite, ours
        self._workshops: dict[Path, Path] = {}
        self.existing: list[Path] = []
        """The targets that were there when they were claimed."""

    def __enter__(self) -> "Output":
        if len({target.resolve() for target in self._targets}) < len(self._targets):
            raise InputError(f"{self._targets[-1]} is named for two results")
        with ExitStack() as stack:
            self._workshops = {each: stack.enter_context(claimed(each)) for each in self._targets}
            self._check()
            self._claims = stack.pop_all()
        return self

    def draft(self, target: Path) -> Path:
        """Where to write the file, or make the folder, that is to become `target`."""
        return self._workshops[target] / "new" / target.name

    def write(self, target: Path, *parts: Any) -> None:
        """Write buffers of bytes as the draft of `target`."""
        with self.draft(target).open("wb") as file:
            file.writelines(parts)

    def __exit__(self, failure: object, *_: object) -> None:
        with uninterrupted(), self._claims:
            if failure is not None:
                return
            for draft in filter(Path.is_file, map(self.draft, self._targets)):
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
            for target, workshop in self._workshops.items():
                draft, place = self.draft(target), target.resolve()
                if draft.is_dir() and place.exists():
                    place.rename(workshop / "old")
                if draft.exists():
                    draft.replace(place)
                elif target in self.existing and place.exists():
                    place.rename(workshop / "stale")

    def _check(self) -> None:
        self.existing = existing = [target for target in self._targets if target.exists()]
        sources = _reached(self._inputs) if existing else set()
        for target in existing:
            place = target.resolve()
            if any(source.is_relative_to(place) for source in sources):
                verb = "holds" if place not in sources else "is"
                raise InputError(f"{target} {verb} an input; choose another name for the results")
            if target.is_dir():
                files = (path for path in target.rglob("*") if not path.is_dir())
                if foreign := next((path for path in files if not self._ours(path)), None):
                    raise InputError(
                        f"{target} holds {foreign.name}, which this command did not write; "
                        "choose another name for the results"
                    )
            elif not sources.isdisjoint(place.parents) and not self._ours(target):
                raise InputError(f"{target} is part of an input; choose another name for results")
        if existing and not self._overwrite:
            raise InputError(f"{existing[0]} exists; choose another name, or pass --overwrite")


@contextmanager
def claimed(target: Path) -> Iterator[Path]:
    """Keep other commands from `target`. Yields a hidden folder beside it, which is then removed.

    The claim is a lock that the system holds, so a process that is killed leaves none behind.
    """
    place = target.resolve()
    workshop = place.with_name(f".{place.name}.writing")
    made = [folder for folder in place.parents if not folder.exists()]
    workshop.mkdir(parents=True, exist_ok=True)
    with (workshop / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = os.path.samestat(os.fstat(lock.fileno()), (workshop / "lock").stat())
        except (BlockingIOError, FileNotFoundError):
            held = False
        if not held:
            raise InputError(f"another command is writing {target}; wait, or choose another name")
        try:
            _tidy(workshop, place)
            (workshop / "new").mkdir()
            yield workshop
        finally:
            _tidy(workshop, place)
            (workshop / "lock").unlink(missing_ok=True)
            with suppress(OSError):  # a folder that holds anything stays
                for folder in workshop, *made:
                    folder.rmdir()


def _tidy(workshop: Path, place: Path) -> None:
    """Also after a process that was killed, perhaps between the two moves that replace a folder."""
    if (workshop / "old").exists() and not place.exists():
        (workshop / "old").rename(place)
    for path in workshop.iterdir():
        if path.name != "lock":
            remove(path)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it is there."""
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _reached(inputs: list[Path]) -> set[Path]:
    """The inputs' true places, and those of all that they link to."""
    found, waiting = set[Path](), list(inputs)
    while waiting:
        place = Path(os.path.realpath(waiting.pop()))
        if place not in found:
            found.add(place)
            for folder, folders, files in os.walk(place):
                waiting += filter(Path.is_symlink, (Path(folder, n) for n in folders + files))
    return found


def files_named(*settings: Settings) -> list[Path]:
    """The files and folders that settings name, such as a calibration or weights: inputs too."""
    texts = (
        getattr(each, name)
        for each in settings
        for name, rule in each.rules()
        if rule.default == "" and not rule.choices
    )
    return [Path(text) for text in texts if text and os.path.lexists(text)]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until files have been finished."""
    came: list[int] = []
    numbers = INTERRUPTS if threading.current_thread() is threading.main_thread() else ()
    handlers = {n: signal.signal(n, lambda number, _: came.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if came:
            signal.raise_signal(came[0])


def write_whole(path: Path, *parts: Any) -> None:
    """Write buffers of bytes to a hidden file beside `path`, and then give it that name."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
