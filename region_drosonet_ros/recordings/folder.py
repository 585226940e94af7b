"""Image files as a recording."""

from collections.abc import Iterator
from pathlib import Path

from region_drosonet_ros.recordings.recording import Frame, Recording

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.pgm', '.ppm')


class ImageFolder(Recording):
    frames_are_places = True

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, len(files))
        self._files = files

    def frames(self) -> Iterator[Frame]:
        return (Frame(index, None, file) for index, file in enumerate(self._files))
