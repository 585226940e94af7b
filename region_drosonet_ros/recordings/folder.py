"""Image files as a recording."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from PIL import Image

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.pixels import is_named_depth
from region_drosonet_ros.recordings.recording import Recording

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.pgm', '.ppm')
UNREAD_SUFFIXES = ('.heic', '.heif', '.avif', '.jxl', '.dng', '.cr2', '.cr3', '.nef', '.arw')
# A minus is a sign at the start of a word, and a hyphen inside one.
_WHOLE, _DECIMAL = r'((?:(?<![^_ =])-)?\d+)', r'((?:(?<![^_ =])-)?\d+(?:\.\d+)?)'


class ImageFolder(Recording):
    frames_are_places = True

    def __init__(self, path: Path, files: list[Path]) -> None:
        _check_all_readable(path, files)
        self._files = _without_depth(files)
        if not self._files:
            raise VprError(f'{path} holds depth, not pictures. Give the colour or grey images.')
        depth = len(files) - len(self._files)
        super().__init__(path, len(self._files), [f'left out {depth} depth images'] * bool(depth))

    def frames(self) -> Iterator[Frame]:
        return (Frame(index, None, file) for index, file in enumerate(self._files))


def visible_files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """A folder's files with these endings, or the file itself. 2.png comes before 10.png."""
    if not path.is_dir():
        return [path] if path.name.lower().endswith(suffixes) else []
    files = [
        file
        for file in path.iterdir()
        if file.name.lower().endswith(suffixes) and file.name[0] != '.' and not file.is_dir()
    ]
    # 7.05, 7.1 and 7.15 are times. In 7.9, 7.10 and 7.11 a zero shows that the end counts.
    ends = [end for file in files for end in re.findall(r'\d\.(\d+)', file.stem)[-1:]]
    are_counts = len(set(map(len, ends))) > 1 and any(re.fullmatch(r'[1-9]\d*0', e) for e in ends)

    def key(file: Path) -> tuple[list[Any], str]:
        parts = re.split(_WHOLE if are_counts else _DECIMAL, file.stem.casefold())
        return [Decimal(part) if odd % 2 else part for odd, part in enumerate(parts)], file.name

    return sorted(files, key=key)


def _check_all_readable(path: Path, files: list[Path]) -> None:
    converted = {file.stem for file in files}
    if unread := [f for f in visible_files(path, UNREAD_SUFFIXES) if f.stem not in converted]:
        raise VprError(
            f'Cannot read {len(unread)} {unread[0].suffix[1:].upper()} images, such as '
            f'{unread[0]}. Convert them to JPEG, or move them away.'
        )


def _without_depth(files: list[Path]) -> list[Path]:
    """Depth is known by its name, or by being 16-bit grey beside ordinary pictures."""
    is_deep = [_is_deep_grey(file) for file in files]
    is_named = [is_named_depth(file.stem) for file in files]
    return [
        file
        for file, deep, named in zip(files, is_deep, is_named, strict=True)
        if not ((deep and (named or not all(is_deep))) or (named and not all(is_named)))
    ]


def _is_deep_grey(file: Path) -> bool:
    if file.suffix.lower() in ('.png', '.pgm', '.tif', '.tiff'):
        # What cannot be opened is reported when its turn comes.
        with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(file) as image:
            return image.mode[0] in 'IF'
    return False
