"""Pixels as a ROS message. cv_bridge is not needed for that, and breaks beside another NumPy."""

from array import array

from sensor_msgs.msg import Image

from region_drosonet_ros.arrays import Array


def image_message(pixels: Array) -> Image:
    """Of grey or BGR pixels."""
    height, width = pixels.shape[:2]
    encoding = f'{"mono" if pixels.ndim == 2 else "bgr"}{8 * pixels.itemsize}'
    message = Image(height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.data = array('B', pixels.tobytes())
    return message
