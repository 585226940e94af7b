"""The view: the small grey image that everything after the camera works on."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import FrameError
from region_drosonet_ros.limits import MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE

VIEW_WIDTH, VIEW_HEIGHT = 256, 128
_DOUBLE_SIZE = (2 * VIEW_WIDTH, 2 * VIEW_HEIGHT)
# Above this, sampling the colour image first is cheaper than making all of it grey.
_SAMPLE_FIRST_PIXELS = 1_000_000
_GREY_FROM_CHANNELS = {1: None, 3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}
_MIN_TEXTURE = 0.25
_BLACK, _WHITE, _MAX_CLIPPED = 2, 250, 0.9


class Decoded(NamedTuple):
    """A view, and the size of the image that it was made from."""

    view: Array
    width: int
    height: int


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise FrameError(f'the image is empty ({width}x{height})')
    if max(width, height) > MAX_IMAGE_SIDE or width * height > MAX_IMAGE_PIXELS:
        raise FrameError(
            f'the image is {width}x{height}, over the limit of {MAX_IMAGE_SIDE} pixels a side '
            f'and {MAX_IMAGE_PIXELS // 10**6} megapixels'
        )


def view_of(image: Array) -> Array:
    """The view of a grey, BGR or BGRA image as OpenCV gives it."""
    if not isinstance(image, np.ndarray):
        raise FrameError(f'expected an image as a NumPy array, got {type(image).__name__}')
    channels = image.shape[2] if image.ndim == 3 else 1
    known_shape = image.ndim in (2, 3) and channels in _GREY_FROM_CHANNELS
    if not known_shape or image.dtype not in (np.uint8, np.uint16):
        raise FrameError(f'expected a uint8 grey or BGR image, got {image.dtype} {image.shape}')
    check_size(image.shape[1], image.shape[0])
    return shrink(image, _GREY_FROM_CHANNELS[channels])


def shrink(pixels: Array, to_grey: int | None) -> Array:
    """The view of 8- or 16-bit pixels that the OpenCV conversion `to_grey` makes grey."""
    height, width = pixels.shape[:2]
    if pixels.ndim == 3 and width * height > _SAMPLE_FIRST_PIXELS:
        pixels = cv2.resize(pixels, _DOUBLE_SIZE)
    if to_grey is not None:
        pixels = cv2.cvtColor(pixels, to_grey)
    # Two bilinear steps average 16 samples a pixel, at a cost that no resolution changes.
    if _is_halved(pixels.shape[1], VIEW_WIDTH) and _is_halved(pixels.shape[0], VIEW_HEIGHT):
        pixels = _halved(pixels)
    elif width > VIEW_WIDTH or height > VIEW_HEIGHT:
        pixels = cv2.resize(pixels, _DOUBLE_SIZE)
    view = cv2.resize(pixels, (VIEW_WIDTH, VIEW_HEIGHT))
    return view if view.dtype == np.uint8 else _eight_bits(view)


def _is_halved(side: int, wanted: int) -> bool:
    return side % 2 == 0 and 2 * wanted <= side <= 4 * wanted


def _eight_bits(view: Array) -> Array:
    """Sensors put 10, 12 or 14 bits in 16-bit pixels, and no message says how many.

    A few glints do not count. Thermal counts ride on an offset, which is taken off.
    """
    dark, bright = np.percentile(view[::4, ::4], (2, 98))
    black = max(2 * dark - bright, 0)
    step = 2 ** max(2 * math.ceil(math.log2(bright - black + 1) / 2) - 8, 0)
    return np.asarray(np.clip((view - np.float32(black)) / step, 0, 255).astype(np.uint8))


def _blurs(size: int) -> Array:
    """Each of a glimpse's blurs, as a matrix: so small, they beat filters."""
    smooth = cv2.GaussianBlur(none := np.eye(size, dtype=np.float32), (1, 3), 0)
    return np.array([smooth, cv2.blur(smooth, (1, 3)), cv2.blur(none, (1, 7))])


_DOWN, _ACROSS = _blurs(VIEW_HEIGHT // 8), _blurs(VIEW_WIDTH // 8).swapaxes(1, 2).copy()


def _halved(image: Array) -> Array:
    """Several times faster than any other change of size."""
    return cv2.resize(image, None, fx=0.5, fy=0.5)


class Glimpse:
    """A 32x16 outline of a view, for telling cheaply whether it is blank or has changed."""

    def __init__(self, view: Array, variety: float = 1.0) -> None:
        self.variety = variety
        """The share of the outline that changes from place to place here."""
        small = _halved(_halved(_halved(view)).astype(np.float32))
        smooth, smoother, surroundings = _DOWN @ small @ _ACROSS
        # Neither sensor noise nor the glow through a finger has much of this.
        texture = abs(smooth - smoother)[1:-1, 1:-1]
        clipped = max(np.count_nonzero(small <= _BLACK), np.count_nonzero(small >= _WHITE))
        self.blank = (
            texture.sum() < _MIN_TEXTURE * texture.size or clipped > _MAX_CLIPPED * small.size
        )
        detail = (smooth - surroundings).ravel()
        # The root keeps a few strong edges from hiding change everywhere else.
        outline = detail / np.sqrt(np.abs(detail) + 1)
        self.outline = outline / (math.sqrt(outline @ outline) + 1e-6)

    def change_from(self, other: 'Glimpse') -> float:
        """0 for the same view, whatever its exposure, and about 1 for an unrelated one."""
        return (1 - float(self.outline @ other.outline)) / self.variety
