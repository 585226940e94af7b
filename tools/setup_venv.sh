#!/usr/bin/env bash
# Builds .venv: on top of the sourced ROS distribution if there is one, else with ROS wheels.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE

if [ -n "${ROS_DISTRO:-}" ]; then
  "$python" -m venv --system-site-packages .venv
  # The distribution's compiled packages need the NumPy that they were built against.
  numpy=$("$python" -c 'import numpy; print(numpy.__version__)')
  .venv/bin/pip install --quiet -r tools/requirements.txt "numpy==$numpy"
  .venv/bin/python -c 'import cv_bridge, tf2_msgs, vision_msgs' 2>/dev/null || {
    echo "Run: sudo apt install ros-$ROS_DISTRO-cv-bridge ros-$ROS_DISTRO-tf2-msgs ros-$ROS_DISTRO-vision-msgs" >&2
    exit 1
  }
else
  [ "$(uname -m)" = x86_64 ] || { echo 'The ROS wheels are x86-64 only: source ROS first.' >&2; exit 1; }
  command -v g++ >/dev/null || { echo 'Run: sudo apt install g++ python3-dev python3-venv' >&2; exit 1; }
  "$python" -m venv .venv
  .venv/bin/pip install --quiet -r tools/requirements.txt -r tools/requirements-ros-wheels.txt
  PATH="$PWD/.venv/bin:$PATH" .venv/bin/pip install --quiet --no-build-isolation tools/vision_msgs tools/tf2_msgs
fi
# Makes `python -m region_drosonet_ros` work from any folder.
echo "$PWD" >"$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/region_drosonet_ros.pth"
