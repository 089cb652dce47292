"""What pip and install.sh do for a user. `.ci/robot` runs install.sh to its end."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The package's source, and its default wheel, built with no program on PATH."""
    source = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "sav_ros", source / "sav_ros")
    for name in "setup.py", "pyproject.toml", "requirements.txt", "README.md", "MANIFEST.in":
        shutil.copy(ROOT / name, source)
    environment = {k: v for k, v in os.environ.items() if k != "SAV_ROS_WHEELS"} | {"PATH": ""}
    code = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", code], cwd=source, env=environment, check=True)
    (path,) = source.glob("dist/*-py3-none-any.whl")
    with zipfile.ZipFile(path) as wheel:
        yield source, wheel


def required(wheel):
    """The names of the distributions that a wheel requires, with any extra."""
    (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    return set(re.findall(r"^Requires-Dist: ([\w.-]+)", wheel.read(name).decode(), re.MULTILINE))


def test_the_wheel_holds_every_file_of_the_package(built):
    source, wheel = built
    files = (path for path in source.glob("sav_ros/**/*") if path.is_file())
    given = {path.relative_to(source).as_posix() for path in files if path.suffix != ".pyc"}
    assert given == {name for name in wheel.namelist() if name.startswith("sav_ros/")}


def test_the_wheel_brings_no_ros(built):
    assert [name for name in required(built[1]) if name.startswith("ros-")] == []


def test_every_library_that_the_core_imports_is_declared(built):
    def plain(names):
        return {re.sub(r"[_.]", "-", name.lower()) for name in names}

    imported = set()
    for path in set(ROOT.glob("sav_ros/**/*.py")) - set(ROOT.glob("sav_ros/nodes/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                imported |= {name.partition(".")[0] for name in names}
    libraries = imported - sys.stdlib_module_names - {"sav_ros"}
    libraries.remove("backports" if sys.version_info >= (3, 14) else "compression")
    declared, providers = plain(required(built[1])), packages_distributions()
    assert {
        each for each in libraries if not plain(providers.get(each, [each])) & declared
    } == set()


@pytest.mark.parametrize(
    ("inside", "advice"), [(True, "from the workspace's root"), (False, "Source ROS first")]
)
def test_the_robots_script_says_what_is_wrong_before_it_writes(tmp_path, inside, advice):
    folder, bare = ROOT if inside else tmp_path, {"PATH": os.defpath}
    done = subprocess.run(ROOT / "install.sh", cwd=folder, env=bare, capture_output=True, text=True)
    assert done.returncode == 1
    assert advice in done.stderr
    assert not (folder / "sav_ros_venv").exists()
