import numpy as np
import pytest

from benchmarks import accuracy, sequence
from benchmarks.data import foreign_views, map_of, public_pairs
from region_drosonet_ros import Localizer

# Recall@1 of single frames, recall@1 with the filter, and the share accepted.
BARS = {
    'GP side': (0.80, 0.90, 0.8),
    'GP night': (0.88, 0.95, 0.8),
    'GP both': (0.60, 0.82, 0.4),
    'Corridor': (0.58, 0.85, 0.4),
    'Nordland': (0.75, 0.95, 0.8),
}


@pytest.fixture(scope='module')
def pairs(datasets):
    return {pair.name: pair for pair in public_pairs(datasets)}


def test_robust(pairs):
    accepted_errors = []
    for name, (single, filtered, accepted) in BARS.items():
        pair = pairs[name]
        assert accuracy.measure(pair)[0] >= single, name
        result = sequence.run(Localizer(map_of(pair.reference)), pair.query)
        error = abs(result.place - np.arange(len(pair.query)))
        assert np.mean(error <= pair.tolerance) >= filtered, name
        assert result.accepted.mean() >= accepted, name
        accepted_errors.extend(error[result.accepted])
    assert np.mean(np.array(accepted_errors) <= 5) >= 0.99


@pytest.mark.parametrize('name', BARS)
def test_off_the_map(name, pairs):
    pair = pairs[name]
    half = len(pair.query) // 2
    localizer = Localizer(map_of(pair.reference[:half]))
    for views in pair.query[half + 10 :], foreign_views(pair, list(pairs.values())):
        assert sequence.run(localizer, views).accepted.mean() <= 0.02


def test_paper_reaches_the_papers_result(pairs):
    recall, auc = accuracy.measure(pairs['GP side'], 'paper')
    assert recall == pytest.approx(0.41, abs=0.06)
    assert auc >= 0.68
