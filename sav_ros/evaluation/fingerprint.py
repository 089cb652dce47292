"""What a stored result depends on, so that a batch resumes only from results that still hold."""

from dataclasses import replace
from functools import cache
from glob import escape
from hashlib import sha256
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

from sav_ros.evaluation.methods import is_topic, settings_of
from sav_ros.recordings.files import files_named
from sav_ros.recordings.settings import OfflineSettings

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = "numpy", "cv2", "numba", "scipy"
_CHUNK = 1 << 20


@cache
def software() -> str:
    """A digest of this package's code and shipped weights, and of its libraries' versions."""
    files = (path for path in sorted(_PACKAGE.rglob("*")) if "__pycache__" not in path.parts)
    marks = [(str(path.relative_to(_PACKAGE)), _digest(path)) for path in files if path.is_file()]
    versions = [import_module(name).__version__ for name in _LIBRARIES]
    runtimes = sorted(
        (each.name, each.version)
        for each in distributions()
        if (each.name or "").startswith(("onnxruntime", "torch"))
    )
    return sha256(repr((marks, versions, runtimes)).encode()).hexdigest()


def named_files(methods: tuple[str, ...], settings: OfflineSettings) -> list[Path]:
    """The calibrations and weights that the settings and the methods name."""
    own = (settings_of(method, settings) for method in methods if not is_topic(method))
    return sorted(set(files_named(settings, *own)))


def fingerprint(
    paths: tuple[Path, ...], methods: tuple[str, ...], settings: OfflineSettings, *more: object
) -> str:
    """Changes with the settings, the contents of `named_files`, and a recording's size or date."""
    contents = [_digest(path) for path in _files(*named_files(methods, settings))]
    marks = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in _files(*paths)]
    described = methods, replace(settings, threads=0), more, contents, marks
    return sha256(repr(described).encode()).hexdigest()


def _files(*tops: Path) -> list[Path]:
    """With the tensors that a large ONNX graph keeps beside it, as in graph.onnx.data."""
    beside = (path for top in tops for path in top.parent.glob(f"{escape(top.name)}?data"))
    return [p for top in (*tops, *beside) for p in (top, *sorted(top.rglob("*"))) if p.is_file()]


def _digest(path: Path) -> str:
    digest = sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()
