import numpy as np
import pytest

from benchmarks import accuracy, pose
from benchmarks.data import foreign_views, map_of, public_pairs
from region_drosonet_ros import Localizer
from tools.trials import precision

# Recall@1 of single frames, recall@1 with the filter, and the share accepted.
BARS = {
    'GP side': (0.865, 0.94, 0.9),
    'GP night': (0.875, 0.975, 0.9),
    'GP both': (0.60, 0.845, 0.6),
    'Corridor': (0.855, 0.917, 0.55),
    'Nordland': (0.835, 0.98, 0.9),
}


@pytest.fixture(scope='module')
def pairs(datasets):
    return {pair.name: pair for pair in public_pairs(datasets)}


@pytest.mark.parametrize('name', BARS)
def test_robust(name, pairs):
    *followed, wrong = accuracy.follow(pairs[name])
    figures = accuracy.measure(pairs[name])[0], *followed
    assert np.greater_equal(figures, BARS[name]).all(), figures
    assert not wrong


def test_real_street(datasets):
    result = precision(pose.street(datasets / 'kitti'))
    assert (result.verified, result.covered, result.wrong) == (1, 1, 0)
    assert (result.metres < 0.04, result.degrees < 0.2) == (True, True)


@pytest.mark.parametrize('name', BARS)
def test_off_the_map(name, pairs):
    pair = pairs[name]
    half = len(pair.query) // 2
    localizer = Localizer(map_of(pair.reference[:half], size=pair.size))
    for views in pair.query[half + 10 :], foreign_views(pair, list(pairs.values())):
        localizer.reset()
        assert not any(localizer.localize(view).accepted for view in views)


def test_paper_reaches_the_papers_result(pairs):
    recall, auc = accuracy.measure(pairs['GP side'], 'paper')
    assert recall == pytest.approx(0.41, abs=0.06)
    assert auc >= 0.68


def test_the_filter_improves_on_the_papers_vote(pairs):
    assert accuracy.follow(pairs['Corridor'], 'paper')[0] > 0.6
