"""Image messages and files to views. `train` and the node share this, so they see the same."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import (
    VIEW_HEIGHT,
    VIEW_WIDTH,
    Decoded,
    check_size,
    shrink,
    view_of,
)
from region_drosonet_ros.errors import FrameError, NotACameraError


class _Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_grey: int | None


_FAMILIES = {
    'mono': (1, None),
    'rgb': (3, cv2.COLOR_RGB2GRAY),
    'bgr': (3, cv2.COLOR_BGR2GRAY),
    'rgba': (4, cv2.COLOR_RGBA2GRAY),
    'bgra': (4, cv2.COLOR_BGRA2GRAY),
    # OpenCV names a mosaic after its second row, ROS after its first.
    'bayer_rggb': (1, cv2.COLOR_BayerBG2GRAY),
    'bayer_bggr': (1, cv2.COLOR_BayerRG2GRAY),
    'bayer_gbrg': (1, cv2.COLOR_BayerGR2GRAY),
    'bayer_grbg': (1, cv2.COLOR_BayerGB2GRAY),
}
# Brightness comes first in these, and the colour planes after it are not needed.
_PLANAR_SIZE = {'nv12': 1.5, 'nv21': 1.5, 'nv24': 3.0}
_LAYOUTS = {
    **{
        f'{family}{bits}': _Layout(channels, bits // 8, to_grey)
        for family, (channels, to_grey) in _FAMILIES.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(['8uc1', *_PLANAR_SIZE], _Layout(1, 1, None)),
    **dict.fromkeys(['yuv422', 'uyvy'], _Layout(2, 1, cv2.COLOR_YUV2GRAY_UYVY)),
    **dict.fromkeys(['yuv422_yuy2', 'yuyv'], _Layout(2, 1, cv2.COLOR_YUV2GRAY_YUY2)),
    '16uc1': _Layout(1, 2, None),
    '8uc3': _Layout(3, 1, cv2.COLOR_BGR2GRAY),
    '8uc4': _Layout(4, 1, cv2.COLOR_BGRA2GRAY),
    '16uc3': _Layout(3, 2, cv2.COLOR_BGR2GRAY),
    '16uc4': _Layout(4, 2, cv2.COLOR_BGRA2GRAY),
}
_DEPTH = re.compile(r'32fc1|64fc1|compresseddepth', re.IGNORECASE)
_DEEP_GREY = re.compile(r'mono16|16uc1', re.IGNORECASE)
_TELLING_WORD = re.compile(
    r'(depth|disparity|confidence)|infra|therm|(?<![a-z])n?ir(?![a-z])', re.IGNORECASE
)
_ORIENTATION_TAG = 274
# Quarter turns to the left, after mirroring or not.
_ORIENTATIONS = {
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (1, True),
    6: (3, False),
    7: (3, True),
    8: (1, False),
}
_VIDEO = re.compile(r'h\.?26[45]|x26[45]|hevc|\bavc|vp[89]|av1|theora', re.IGNORECASE)
_FILE_FORMATS = ('JPEG', 'PNG', 'BMP', 'TIFF', 'WEBP', 'PPM')
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}
_FULL_SIZE = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH

DEPTH_ADVICE = 'depth, not pictures; use the colour or grey topic of the camera'
VIDEO_ADVICE = 'H.264 or similar video, not single images; republish it as raw or JPEG images'


def header_stamp(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def is_compressed(message: Any) -> bool:
    return hasattr(message, 'format')


def encoding_of(message: Any) -> str:
    return str(message.format if is_compressed(message) else message.encoding)


def check_is_camera(message: Any, topic: str) -> None:
    """Raise NotACameraError for depth and video streams."""
    kind = encoding_of(message)
    if _DEPTH.search(kind) or (_DEEP_GREY.match(kind) and is_named_depth(topic)):
        raise NotACameraError(f'{kind!r} is {DEPTH_ADVICE}')
    if _VIDEO.search(kind):
        raise NotACameraError(f'{kind!r} is {VIDEO_ADVICE}')
    if kind.endswith('zstd') or topic.endswith('/zstd'):
        raise NotACameraError('the zstd transport is not read; use the raw or /compressed topic')


def is_named_depth(name: str) -> bool:
    """By the last word that tells, as in depth_camera/ir/image."""
    return any(_TELLING_WORD.findall(name)[-1:])


def is_named_infrared(name: str) -> bool:
    return _TELLING_WORD.findall(name)[-1:] == ['']


def decode_message(message: Any, topic: str = '') -> Decoded:
    """Decode an Image or a CompressedImage, from rclpy or from a bag."""
    check_is_camera(message, topic)
    data = np.frombuffer(message.data, np.uint8)
    return _decode_compressed(data) if is_compressed(message) else _decode_raw(message, data)


def read_image(path: Path) -> Array:
    """A file's pixels at full size, so that they give the same answer as `cv2.imread`'s."""
    data = np.fromfile(path, np.uint8)
    header = _read_header(data)
    if header.format not in ('WEBP', 'PNG') or 'exif' not in header.info:
        return _imdecode(data, _FULL_SIZE)
    # Whether OpenCV heeds the rotation tag of these depends on its version.
    stored = _imdecode(data, _FULL_SIZE | cv2.IMREAD_IGNORE_ORIENTATION)
    quarters, mirrored = _ORIENTATIONS.get(header.getexif().get(_ORIENTATION_TAG, 1), (0, False))
    return np.ascontiguousarray(np.rot90(stored[:, ::-1] if mirrored else stored, quarters))


def _decode_raw(message: Any, data: Array) -> Decoded:
    encoding = message.encoding.lower()
    width, height, step = message.width, message.height, message.step
    if encoding not in _LAYOUTS:
        raise FrameError(f'unknown encoding {message.encoding!r}')
    check_size(width, height)
    channels, sample_bytes, to_grey = _LAYOUTS[encoding]
    if encoding in _PLANAR_SIZE:
        if step == width * _PLANAR_SIZE[encoding] and len(data) == step * height:
            step = width  # Some drivers count the colour planes into the step.
        length_fits = len(data) >= step * height * _PLANAR_SIZE[encoding]
    else:
        length_fits = len(data) == step * height
    row_bytes = width * channels * sample_bytes
    if step < row_bytes or not length_fits:
        raise FrameError(
            f'{len(data)} bytes are the wrong length for {width}x{height} {encoding} '
            f'with a step of {step}'
        )
    pixels = data[: step * height].reshape(height, step)[:, :row_bytes]
    if sample_bytes == 2:
        byte_order = '>u2' if message.is_bigendian else '<u2'
        pixels = np.ascontiguousarray(pixels).view(byte_order).astype(np.uint16, copy=False)
    if channels > 1:
        pixels = pixels.reshape(height, width, channels)
    try:
        return Decoded(shrink(pixels, to_grey), width, height)
    except cv2.error as error:
        raise FrameError(f'{width}x{height} is not a possible size for {encoding}') from error


def _decode_compressed(data: Array) -> Decoded:
    header = _read_header(data)
    file_format, (width, height) = header.format, header.size
    # As small as still about fills the view.
    reductions = (
        flag
        for factor, flag in _REDUCTIONS.items()
        if file_format == 'JPEG' and min(width / VIEW_WIDTH, height / VIEW_HEIGHT) >= 0.9 * factor
    )
    flags = next(reductions, _FULL_SIZE) | cv2.IMREAD_IGNORE_ORIENTATION
    return Decoded(view_of(_imdecode(data, flags)), width, height)


def _read_header(data: Array) -> Image.Image:
    """Checked before the decoder allocates anything."""
    file = io.BytesIO(data.data)
    try:
        header = Image.open(file, formats=_FILE_FORMATS)
    except Image.DecompressionBombError as error:
        raise FrameError('the image declares a size far over the limit') from error
    except (OSError, ValueError) as error:
        raise FrameError('the data is not a JPEG or PNG image') from error
    check_size(*header.size)
    # Some versions of OpenCV fill a JPEG that lacks its end with grey.
    if header.format in ('JPEG', 'MPO') and file.getvalue().rfind(b'\xff\xd9', file.tell()) < 0:
        raise FrameError('the image data is cut short')
    return header


def _imdecode(data: Array, flags: int) -> Array:
    image: Array | None = cv2.imdecode(data, flags)
    if image is None:
        raise FrameError('the image data is corrupt or cut short')
    return image
