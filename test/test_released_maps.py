"""Maps of every format keep their places, their pictures and their answers.

`format_N_PRESET.onnx.xz` has two routes: the first 25 m of `noon` as a bag with poses, and ten
photos from further on. `format_N_places.csv` is what `info --places` printed for it.
"""

import lzma
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import run
from helpers import rows_of

from region_drosonet_ros import Localizer
from tools.trials import drive, precision

FIXTURES = Path(__file__).parent / 'maps'


@pytest.fixture(scope='module', params=['format_1_robust', 'format_1_paper', 'format_2_robust'])
def released(request, work):
    path = work / f'{request.param}.onnx'
    path.write_bytes(lzma.decompress((FIXTURES / f'{path.name}.xz').read_bytes()))
    return path


def test_places_keep_their_numbers_sources_and_poses(released):
    expected = rows_of((FIXTURES / f'{released.name[:8]}_places.csv').read_text())
    listed = rows_of(run('info', released, '--places').stdout)
    assert [{name: row[name] for name in expected[0]} for row in listed] == expected


def test_places_keep_their_pictures(released, images):
    route_map = Localizer.load(released).map
    for place in range(50):
        taught = cv2.cvtColor(images[place], cv2.COLOR_BGR2GRAY)
        assert cv2.absdiff(route_map.site.picture(place, 320), taught).mean() < 6


def test_second_pass_is_recognised_and_accepted(released, noon, dusk):
    shots, speed, least = (
        (dusk[:75], 1.3, 0.95) if 'robust' in released.name else (noon[1:100], 1, 0.7)
    )
    localizer = Localizer.load(released)
    matches = [localizer.localize(shot.image) for shot in shots]
    truth = [2 * speed * shot.time for shot in shots]
    assert np.abs(np.subtract([match.place for match in matches], truth)).max() <= 2
    assert np.mean([match.accepted for match in matches]) >= least


def test_another_site_is_refused(released, elsewhere):
    localizer = Localizer.load(released)
    assert sum(localizer.localize(image).accepted for image in elsewhere) <= 1


def test_only_format_2_verifies(released, dusk):
    result = precision(drive(Localizer.load(released), dusk[:70]))
    assert (result.verified, result.wrong) == (float('format_2' in released.name), 0)
