"""Defaults that the commands, the node and the Python API share. Light, so that --help is quick."""

import os
from pathlib import Path

MIN_CONFIDENCE = 0.9
MIN_POSITION_SIGMA, MIN_YAW_SIGMA = 0.5, 0.15
SPACING = 0.5
TOLERANCE = 2
FRAME_PERIOD = 0.1
"""Seconds between frames that have no stamps."""
IMAGE_TOPIC = 'camera/image_raw'
MAP_FRAME, BASE_FRAME = 'map', 'base_link'


def map_path() -> Path:
    ros_home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return ros_home / 'region_drosonet' / 'map.onnx'
