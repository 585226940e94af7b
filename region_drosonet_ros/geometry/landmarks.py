"""A place's landmarks, and finding them again.

The other view is first warped into the place's, by a guessed motion and the landmarks' depths.
That takes out turn, distortion, scale and slant at once, and leaves Lucas-Kanade a small shift.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import GRID_STEP, Camera, in_view
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH

LEAST_LANDMARKS, MOST_LANDMARKS = 20, 120
MARGIN = 4
_WINDOW, _CORNERS_APART, _CORNER_QUALITY = 9, 6, 0.03
_CONTRAST_WINDOW, _CONTRAST_FLOOR, _CONTRAST_GAIN, _GREY = (15, 15), 2.4, 40, 128
_ROOTS = np.sqrt(255 * np.arange(256)).round().astype(np.uint8)
_QUARTER_WINDOW = np.array([1, 3, 3, 3, 1], np.float32) / 11
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05)
# The mean difference between two patches of `contrast` that show the same thing is below this.
_MOST_DIFFERENCE = 18
_LEAST_IMAGES, _FIXED_SHARE, _WIDE_BLUR_WEIGHT = 8, 0.5, 0.01


def contrast(view: Array) -> Array:
    """The view with its local brightness and contrast taken out."""
    roots = cv2.LUT(view, _ROOTS)
    detail = roots - cv2.boxFilter(roots, cv2.CV_32F, _CONTRAST_WINDOW)
    # The spread is smooth, so a quarter of the resolution serves.
    half = cv2.resize(detail * detail, None, fx=0.5, fy=0.5)
    spread = cv2.sepFilter2D(
        cv2.resize(half, None, fx=0.5, fy=0.5), -1, _QUARTER_WINDOW, _QUARTER_WINDOW
    )
    gain = cv2.resize(_CONTRAST_GAIN / np.sqrt(spread + _CONTRAST_FLOOR**2), view.shape[::-1])
    signed = cv2.multiply(detail, gain, dtype=cv2.CV_8S)
    return np.asarray(signed.view(np.uint8) + np.uint8(_GREY))


def fixed_to_camera(images: list[Array]) -> Array:
    """Where `contrast` images from all along a route show the same thing, such as a hood."""
    if len(images) < _LEAST_IMAGES:
        return np.zeros(images[0].shape, bool)
    detail, window = np.array(images, np.float32) - _GREY, (11, 11)
    lasting = cv2.blur(np.square(detail.mean(axis=0)), window)
    fixed = lasting > _FIXED_SHARE * cv2.blur(np.square(detail).mean(axis=0), window)
    return np.asarray(cv2.dilate(fixed.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0)


def find_corners(image: Array, excluded: Array) -> Array:
    inside, within = np.zeros_like(image), np.s_[MARGIN + 1 : -MARGIN - 1]
    inside[within, within] = ~excluded[within, within]
    corners = cv2.goodFeaturesToTrack(
        image, MOST_LANDMARKS, _CORNER_QUALITY, _CORNERS_APART, mask=inside, blockSize=5
    )
    return np.empty((0, 2), np.float32) if corners is None else corners[:, 0]


@dataclass(frozen=True, eq=False)
class Scene:
    """What a place's camera saw. A motion is another pose of the base, seen from the place's."""

    camera: Camera
    image: Array
    """Made by `contrast`."""
    landmarks: Array
    """Rows of column, row, nearness (1 / metres along the ray) and the nearness's deviation."""

    @cached_property
    def points(self) -> Array:
        """A column for each landmark: its ray, then its nearness."""
        rays = self.camera.lens.rays(self.landmarks[:, :2])
        return np.concatenate([rays.T, self.landmarks[None, :, 2]])

    def project(self, motion: Array) -> Array:
        return self._pixels(self.points, motion)

    def find(self, other: Array, motion: Array, levels: int, stride: int = 1) -> Array:
        """The landmarks' pixels in another `contrast` image; NaN where they were not found.

        Of those in view, only every `stride`th is looked for.
        """
        pixels = self._pixels(self._points_and_surface, motion)
        expected, grid = pixels[: len(self.landmarks)], pixels[len(self.landmarks) :]
        found = np.full_like(expected, np.nan)
        visible = in_view(expected, MARGIN).nonzero()[0][::stride]
        if not len(visible):
            return found
        grid = grid.astype(np.float32, order='C').reshape(*self._surface.shape, 2)
        warp = cv2.resize(grid, (VIEW_WIDTH, VIEW_HEIGHT))
        warped = cv2.remap(other, warp, None, cv2.INTER_LINEAR, borderValue=_GREY)  # type: ignore[call-overload]
        corners = np.ascontiguousarray(self.landmarks[visible, :2], np.float32)
        # The smooth surface misplaces a landmark that stands out from it.
        starts = corners + (expected[visible] - _sample(warp, corners)).astype(np.float32)
        ends, tracked, difference = cv2.calcOpticalFlowPyrLK(
            self.image,
            warped,
            corners,
            starts,
            winSize=(_WINDOW, _WINDOW),
            maxLevel=levels,
            criteria=_STOP,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        same = (tracked[:, 0] == 1) & (difference[:, 0] < _MOST_DIFFERENCE) & in_view(ends, MARGIN)
        found[visible[same]] = _sample(warp, ends)[same]
        return found

    def nearness_around(self, pixels: Array) -> Array:
        columns, rows = (pixels // GRID_STEP).astype(int).T
        return np.asarray(self._surface[rows, columns])

    def _pixels(self, points: Array, motion: Array) -> Array:
        return self.camera.lens.project((self.camera.move(motion) @ points).T)

    @cached_property
    def _points_and_surface(self) -> Array:
        rays = self.camera.lens.grid_rays.reshape(-1, 3).T
        surface = np.concatenate([rays, self._surface.reshape(1, -1)])
        return np.concatenate([self.points, surface], axis=1)

    @cached_property
    def _surface(self) -> Array:
        """The nearness all over the lens's grid, spread out from the landmarks."""
        (height, width), cells = (
            self.camera.lens.grid_rays.shape[:2],
            self.landmarks[:, :2] // GRID_STEP,
        )
        cells = (cells[:, 1] * width + cells[:, 0]).astype(int)
        weights = 1 / (0.05**2 + self.landmarks[:, 3] ** 2)
        sums = [
            np.bincount(cells, each, height * width)
            for each in (weights * self.landmarks[:, 2], weights)
        ]
        spread = (
            _blurs(height)[:, None]
            @ np.reshape(sums, (2, height, width))
            @ _blurs(width)[:, None].swapaxes(2, 3)
        )
        nearness, weight = spread[0] + _WIDE_BLUR_WEIGHT * spread[1]
        return np.asarray(nearness / (weight + 1e-9))


@cache
def _blurs(size: int) -> Array:
    """A narrow and a wide Gaussian, as matrices: on so small a grid that is the fastest way."""
    kernels = (cv2.getGaussianKernel(length, sigma) for length, sigma in ((11, 1.3), (31, 5)))
    return np.array([cv2.filter2D(np.eye(size), -1, kernel) for kernel in kernels])


def _sample(image: Array, pixels: Array) -> Array:
    sampled = cv2.remap(
        image, pixels[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )  # type: ignore[call-overload]
    return np.asarray(sampled[0])
