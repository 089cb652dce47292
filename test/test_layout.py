"""The package's layers import one way, and heavy libraries stay where they belong."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "sav_ros"
LAYERS = ["nodes", "cli", "demo", "viewer", "training", "evaluation", "annotations", "recordings"]
LAYERS += ["pipeline", "navigation", "calibration", "matching", "stereo", "geometry", "kernels"]


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                yield from ((path.relative_to(PACKAGE), name.split(".")) for name in names)


def test_a_folder_imports_only_those_below_it():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(LAYERS)
    for path, (top, layer, *_) in ((p, [*parts, ""]) for p, parts in imports()):
        if top == "sav_ros" and layer in LAYERS and path.stem not in ("__init__", "__main__"):
            assert LAYERS.index(layer) >= LAYERS.index(path.parts[0]), path


def test_only_nodes_import_ros():
    for path, parts in imports():
        if parts[0].startswith(("rcl", "launch")) or parts[0].endswith(("_msgs", "_srvs")):
            assert path.parts[0] == "nodes", path


def loaded_by(code):
    line = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split())


def test_the_commands_help_and_the_live_path_stay_light():
    assert not loaded_by("import sav_ros.cli") & {"numpy", "cv2", "numba"}
    assert not loaded_by("import sav_ros; sav_ros.StereoMatcher()") & {"torch", "rclpy"}


def test_a_build_holds_every_file_of_the_package(tmp_path):
    source, skip = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, source / "sav_ros", ignore=skip)
    for name in "setup.py", "pyproject.toml", "requirements.txt", "README.md", "MANIFEST.in":
        shutil.copy(PACKAGE.parent / name, source)
    subprocess.run(
        [sys.executable, "setup.py", "--quiet", "build_py", "--build-lib", tmp_path / "built"],
        cwd=source,
        env=os.environ | {"SAV_ROS_WHEELS": "none"},
        check=True,
    )
    given, built = (
        {path.relative_to(top) for path in top.rglob("*")}
        for top in (source / "sav_ros", tmp_path / "built/sav_ros")
    )
    assert given == built
