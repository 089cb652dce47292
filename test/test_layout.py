"""The package's layers import one way, and heavy libraries stay where they belong."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import sav_ros

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("sav_ros/**/*.py")
}
LAYERS = ["nodes", "cli", "demo", "viewer", "evaluation", "training", "annotations", "recordings"]
LAYERS += ["pipeline", "navigation", "calibration", "matching", "stereo", "geometry", "kernels"]
ENTRANCES = "sav_ros", "sav_ros.__main__"
# To train, to run the paper network, or to use a GPU.
TORCH_USERS = "training", "stereo.paper", "stereo.stream.network", "stereo.devices"


class Import(NamedTuple):
    module: str
    lazy: bool
    """Inside a function, or for type checkers alone."""


@cache
def imports(path):
    def home(module, name):
        if module == "sav_ros" and name in sav_ros._HOMES:
            return f"sav_ros.{sav_ros._HOMES[name]}"
        return f"{module}.{name}" if f"{module}.{name}" in FILES else module

    def walk(node, lazy):
        if isinstance(node, ast.Import):
            yield from (Import(each.name, lazy) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (Import(home(node.module, each.name), lazy) for each in node.names)
        typing = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        for child in ast.iter_child_nodes(node):
            yield from walk(child, lazy or typing or isinstance(node, ast.FunctionDef))

    return set(walk(ast.parse(path.read_text()), False))


def edges():
    """Each of our modules with each module that it imports."""
    return [(module, each.module) for module, path in FILES.items() for each in imports(path)]


def within(module, *parts):
    return any(f"{module}.".startswith(f"sav_ros.{part}.") for part in parts)


def libraries_loaded(path):
    """The outside packages that importing a file loads, also by way of our other files."""
    paths, libraries = [path], set()
    for each in paths:
        for module in (module for module, lazy in imports(each) if not lazy):
            libraries.add(module.partition(".")[0])
            parts = module.split(".")
            packages = (".".join(parts[: end + 1]) for end in range(len(parts)))
            paths.extend(FILES[name] for name in packages if FILES.get(name, path) not in paths)
    return libraries - sys.stdlib_module_names - {"sav_ros"}


def test_a_folder_imports_only_those_below_it():
    def depth(module):
        """The files beside the folders lie below them all."""
        return next((i for i, layer in enumerate(LAYERS) if within(module, layer)), len(LAYERS))

    assert {path.parent.name for path in ROOT.glob("sav_ros/*/*.py")} <= set(LAYERS)
    assert [(a, b) for a, b in edges() if a not in ENTRANCES and depth(b) < depth(a)] == []


def test_evaluation_needs_no_training():
    assert [(a, b) for a, b in edges() if within(a, "evaluation") and within(b, "training")] == []


def test_no_imports_form_a_circle():
    order = TopologicalSorter()
    for module, imported in edges():
        order.add(module, imported)
    assert set(order.static_order()) >= {module for module, _ in edges()}  # or CycleError names one


def test_only_nodes_import_ros():
    def is_ros(module):
        top = module.partition(".")[0]
        ours = within(module, "msg", "srv")
        return ours or top.startswith(("rcl", "launch", "tf2")) or top.endswith(("_msgs", "_srvs"))

    assert [(a, b) for a, b in edges() if is_ros(b) and not within(a, "nodes")] == []


def test_only_kernels_touch_the_compilers_internals():
    internal = [(a, b) for a, b in edges() if b.startswith(("llvmlite", "numba."))]
    assert [(a, b) for a, b in internal if not within(a, "kernels")] == []


def test_torch_is_imported_only_where_it_is_needed():
    loading = [module for module, path in FILES.items() if "torch" in libraries_loaded(path)]
    assert "sav_ros.training.loop" in loading
    assert [module for module in loading if not within(module, *TORCH_USERS)] == []
    # The stream model's engines import it when they are asked for a GPU.
    naming = {a for a, b in edges() if b.partition(".")[0] == "torch"}
    assert [a for a in naming if not within(a, *TORCH_USERS, "stereo.stream.engines")] == []


def test_launch_files_need_only_the_systems_packages():
    """`ros2 launch` runs in the system's Python, not in the nodes' venv."""
    from_apt = {"ament_index_python", "launch", "launch_ros", "cv2", "numpy", "scipy", "yaml"}
    needed = {path.name: libraries_loaded(path) for path in ROOT.glob("launch/*.py")}
    assert "launch_ros" in needed["stereo.launch.py"]
    assert {name: each - from_apt for name, each in needed.items() if each - from_apt} == {}


def loaded_by(code):
    line = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    return set(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split())


def test_the_commands_help_and_the_live_path_stay_light():
    assert not loaded_by("import sav_ros.cli") & {"numpy", "cv2", "numba"}
    assert not loaded_by("import sav_ros; sav_ros.StereoMatcher()") & {"torch", "rclpy"}
