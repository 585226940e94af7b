"""Text files of rows and columns, as programs and spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from region_drosonet_ros.errors import VprError


def readings(path: Path, delimiters: str = ',;\t') -> Iterator[list[list[str]]]:
    """The file's rows of cells, once for each delimiter that it might have."""
    try:
        text = path.read_text(encoding='utf-8-sig')
    except UnicodeDecodeError as error:
        raise VprError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    for delimiter in delimiters:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise VprError(f'{path} is not a CSV file: {error}.') from error
        yield rows
