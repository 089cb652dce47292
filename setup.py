"""The pip build: pure Python, unless SAV_ROS_WHEELS is jazzy or kilted.

Then it also installs that ROS's wheels, and runs CMakeLists.txt to generate the interfaces.
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

HERE = Path(__file__).resolve().parent
RUN = "sensor-msgs stereo-msgs diagnostic-msgs std-srvs visualization-msgs rosgraph-msgs"
# The wheels do not declare what their own CMake files need.
BUILD = (
    "ament-cmake ament-package ament-cmake-include-directories rosidl-default-generators "
    "rosidl-core-generators sensor-msgs"
)
BUILD_ALSO = {
    "jazzy": "ament-cmake-ros ament-cmake-gmock ament-cmake-gtest ament-cmake-pytest "
    "python-cmake-module fastrtps-cmake-module",
    "kilted": "ament-cmake-ros-core",
}


def chosen_distro() -> str:
    """jazzy, kilted or none."""
    distro = os.environ.get("SAV_ROS_WHEELS", "").lower() or "none"
    if distro not in (*BUILD_ALSO, "none"):
        sys.exit(f"SAV_ROS_WHEELS is {distro!r}; it must be jazzy, kilted or none")
    host = sys.platform, platform.machine(), platform.python_implementation()
    if distro != "none" and (host != ("linux", "x86_64", "CPython") or sys.version_info >= (3, 15)):
        sys.exit("ROS's wheels are for Python 3.10 to 3.14 on x86-64 Linux. See docs/install.md")
    return distro


def wheels(names: str) -> list[str]:
    """Requirements for those ROS packages, and for rclpy on Fast DDS."""
    return [f"ros-{DISTRO}-{name}" for name in ("rclpy[fastrtps]", *names.split())]


class BuildInterfaces(build_ext):
    """Generated modules join the Python package; libraries and share/ become data files."""

    def run(self) -> None:
        import ament_package

        if not (shutil.which("cmake") and shutil.which("c++") and shutil.which("make")):
            sys.exit("ROS's interfaces need: apt install cmake g++ make")
        ros = Path(ament_package.__file__).parents[4]
        build = Path(self.build_temp).resolve() / "interfaces"
        shutil.rmtree(build, ignore_errors=True)  # its cache names an earlier build's environment
        staged = build / "staged"
        environment = os.environ | {"AMENT_PREFIX_PATH": str(ros), "CMAKE_PREFIX_PATH": str(ros)}
        options = {"CMAKE_INSTALL_PREFIX": staged, "Python3_EXECUTABLE": sys.executable}
        options |= {"SAV_PIP_BUILD": "ON", "BUILD_TESTING": "OFF"}
        for arguments in (
            ["-S", HERE, "-B", build, *(f"-D{name}={value}" for name, value in options.items())],
            ["--build", build, "--target", "install", "--parallel", str(os.cpu_count())],
        ):
            subprocess.run(["cmake", *map(str, arguments)], env=environment, check=True)

        (generated,) = staged.glob("lib/python*/*-packages/sav_ros")
        (generated / "__init__.py").unlink()
        # An editable wheel carries no files, so they go straight into the environment.
        site = Path(sysconfig.get_path("platlib") if self.editable_mode else self.build_lib)
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(generated, site / "sav_ros", ignore=skip, dirs_exist_ok=True)
        for pattern in ("lib/*.so", "lib/sav_ros/*", "share/**/*", "include/**/*"):
            for path in filter(Path.is_file, staged.glob(pattern)):
                folder = path.parent.relative_to(staged)
                if self.editable_mode:
                    (sys.prefix / folder).mkdir(parents=True, exist_ok=True)
                    shutil.copy(path, sys.prefix / folder)
                else:
                    self.distribution.data_files.append((str(folder), [str(path)]))

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


DISTRO = chosen_distro()
lines = (HERE / "requirements.txt").read_text().splitlines()
requirements = ["numpy>=1.23.5", "opencv-python-headless>=4.5.4"]
requirements += [line for line in lines if not line.startswith("#")]
with_ros = {}
if DISTRO != "none":
    requirements += wheels(RUN)
    with_ros = {
        "setup_requires": [*wheels(f"{BUILD} {BUILD_ALSO[DISTRO]}"), "catkin-pkg", "numpy"],
        "ext_modules": [Extension("sav_ros.interfaces", [])],
        "cmdclass": {"build_ext": BuildInterfaces},
        # Not empty, or setuptools would skip the step before the build has added to it.
        "data_files": [("share/sav_ros", ["LICENSE"])],
    }

setup(
    packages=find_packages(include=["sav_ros", "sav_ros.*"]),
    package_dir={"": "."},  # keeps an editable install a plain .pth, which extend_path needs
    package_data={"": ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    include_package_data=False,
    install_requires=requirements,
    **with_ros,
)
