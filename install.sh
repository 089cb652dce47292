#!/usr/bin/env bash
# Installs sav_ros into a colcon workspace. Run it from the workspace's root, with ROS sourced.
# Arguments go to `colcon build`. It needs no root, and changes none of the system's packages.
set -euo pipefail
checkout=$(cd "$(dirname "$0")" && pwd -P)
venv=$(pwd -P)/sav_ros_venv
# ROS's own Python. An active conda or pyenv may put another first on PATH.
python=${PYTHON:-/usr/bin/python3}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

need() {
  "$python" -c "import $1" 2>/dev/null || fail "$python cannot import $1. $2"
}

[ "$(pwd -P)" != "$checkout" ] || fail "Run this from the workspace's root, the folder that holds src/."
[ -n "${AMENT_PREFIX_PATH:-}" ] || fail "Source ROS first: . /opt/ros/DISTRO/setup.bash"
command -v colcon >/dev/null || fail "colcon is missing: sudo apt install python3-colcon-common-extensions"
need rclpy "Set PYTHON to the interpreter that your ROS was built for."
for module in ensurepip numpy cv2; do
  need $module "Run: rosdep install --from-paths $checkout --ignore-src -y"
done

# The system's OpenCV and cv_bridge are built against its NumPy, so that version stays. Humble's
# 1.21 is too old for Numba, and 1.23.5 runs what was built against it.
numpy=$("$python" -c 'import numpy; print(numpy.__version__)')
numpy=$(printf '%s\n' "$numpy" 1.23.5 | sort --version-sort | tail -n 1)

"$python" -m venv --system-site-packages "$venv"
touch "$venv/COLCON_IGNORE"
# Without PYTHONPATH, pip does not take the workspace's other packages for its own.
env -u PYTHONPATH "$venv/bin/python" -m pip install --requirement "$checkout/requirements.txt" "numpy==$numpy"
"$venv/bin/python" -c 'import cv2, numba, onnxruntime, rclpy, rosbags.image, scipy.optimize' ||
  fail "The packages in $venv do not work with the system's. See docs/install.md."

colcon build --base-paths "$checkout" --packages-select sav_ros \
  --cmake-args "-DPython3_EXECUTABLE=$(command -v "$python")" "-DSAV_ROS_PYTHON=$venv/bin/python" "$@"
echo "sav_ros is built. Next: . install/setup.bash"
