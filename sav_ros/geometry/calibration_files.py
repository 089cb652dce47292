"""Calibration files as plain dictionaries with lower-case keys, whatever their syntax."""

import io
import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from sav_ros.errors import CalibrationError
from sav_ros.geometry.mat_files import read_mat
from sav_ros.npz import read_npz

Document = dict[str, Any]

MAX_BYTES = 4_000_000
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_FOLDER_LAYOUTS = (
    ("intrinsics.y*ml", "extrinsics.y*ml"),
    ("left*.y*ml", "right*.y*ml"),
    ("cam0/sensor.yaml", "cam1/sensor.yaml"),
    ("mav0/cam0/sensor.yaml", "mav0/cam1/sensor.yaml"),
    ("cam0*.yaml", "cam1*.yaml"),
    ("calib_cam_to_cam.txt",),
    ("*calib*.*",),
    ("stereo.y*ml",),
    ("ost.txt",),
    ("*camchain*.yaml",),
    ("kalibr_imucam_chain.yaml",),
    ("Calib_Results_stereo.mat",),
    ("*.conf",),
)


class _Loader(yaml.BaseLoader):
    """Every scalar stays text, and a tag such as !!opencv-matrix builds nothing."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # Nested aliases can expand without bound.
            raise yaml.YAMLError("YAML aliases are not supported")
        return super().compose_node(parent, index)


def calibration_in(folder: Path) -> list[Path]:
    """The file or two files in a folder whose names say that they are its calibration, if any."""
    for layout in _FOLDER_LAYOUTS:
        found = [list(folder.glob(pattern)) for pattern in layout]
        if all(len(paths) == 1 for paths in found):
            return [paths[0] for paths in found]
    return []


def files_in(folder: Path) -> list[Path]:
    """The files of a folder that is given as a calibration."""
    if found := calibration_in(folder):
        return found
    if len(found := list(folder.glob("*.*"))) != 1:
        raise CalibrationError("the folder holds no one clear calibration; name its file or files")
    return found


def read_document(path: Path) -> Document:
    """Parse npz, mat, JSON, XML, YAML, or the text of KITTI, Middlebury, ZED and ROS's ost."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"a calibration is at most {MAX_BYTES} bytes")
        if data.startswith((b"PK", b"MATLAB ")):
            parsed = read_npz(io.BytesIO(data)) if data.startswith(b"PK") else read_mat(data)
        else:
            parsed = _parsed(data.decode("utf-8-sig"))
        document = _plain(parsed) if isinstance(parsed, dict) else None
        return document if isinstance(document, dict) else {}
    except OSError as error:
        raise CalibrationError(f"cannot read {path.name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CalibrationError(
            f"{path.name} is not an npz file, a mat file or UTF-8 text"
        ) from error
    except (ValueError, SyntaxError, RecursionError, yaml.YAMLError) as error:
        raise CalibrationError(f"cannot parse {path.name}: {error}") from error


def _parsed(text: str) -> Any:
    text = "\n".join(text.splitlines()).strip()
    if text.startswith("{"):
        return json.loads(text)
    if text.startswith("<"):
        return _element(ElementTree.fromstring(text))
    if re.search(r"^\s*camera matrix\s*$", text, re.MULTILINE | re.IGNORECASE):
        return _ost(text)
    if re.search(r"^\s*(cam0|baseline)\s*=", text, re.MULTILINE | re.IGNORECASE):
        return _assignments(text)
    rows = [row for row in map(str.split, text.splitlines()) if row]
    if rows and all(len(row) == 12 and NUMBER.fullmatch(row[0]) for row in rows):
        return {f"p{index}": row for index, row in enumerate(rows)}
    # OpenCV's first line is not YAML, and it needs no space after a key's colon.
    text = re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE).expandtabs(2)
    text = re.sub(r'^( *[\w.]+:)(?=[-\d\["!])', r"\1 ", text, flags=re.MULTILINE)
    documents = yaml.load_all(text, _Loader)  # `ros2 topic echo` ends with a separator
    return next(filter(None, documents), None)


def _element(element: ElementTree.Element) -> Any:
    return {child.tag: _element(child) for child in element} or element.text or ""


def _assignments(text: str) -> Document:
    """`key=value` lines; a key under `[section]` becomes `section.key`."""
    document, section = {}, ""
    for line in map(str.strip, text.splitlines()):
        key, equals, value = line.partition("#")[0].partition("=")
        if equals:
            document[section + key.strip()] = re.sub(r'[\[\];"]', " ", value)
        elif line.startswith("["):
            section = key.strip("[] ") + "."
    return document


def _ost(text: str) -> Document:
    """Each heading's numbers: one list for each camera, in the file's order."""
    document: Document = {}
    values: list[str] = []
    for words in filter(None, map(str.split, text.lower().splitlines())):
        if NUMBER.fullmatch(words[0]):
            values.extend(words)
        else:
            values = []
            document.setdefault(" ".join(words), []).append(values)
    return document


def _plain(value: Any) -> Any:
    """Lower the keys, number listed mappings, unwrap {rows, cols, data}, and split numbers."""
    if isinstance(value, dict):
        fields = {str(key).lower(): _plain(item) for key, item in value.items()}
        return fields.get("data", fields)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {str(index): _plain(item) for index, item in enumerate(value)}
    if isinstance(value, str):
        words = value.split()
        return words if len(words) > 1 and NUMBER.fullmatch(words[0]) else value.strip()
    return value
