import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import map_of, route_of
from onnx import numpy_helper

from region_drosonet_ros import Localizer
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.matching import units
from region_drosonet_ros.matching.builder import FLOAT, GraphBuilder
from region_drosonet_ros.matching.regions import partition
from region_drosonet_ros.matching.settings import PRESETS
from region_drosonet_ros.teaching import adam
from region_drosonet_ros.teaching.training import fit_model
from tools.rendered_route import Pass, Route

GRIDS = PRESETS['paper'].grids


@pytest.fixture(scope='module')
def paper(images):
    return map_of(route_of(images[:30]), preset='paper')


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ['CPUExecutionProvider'])


def test_regions_are_area_averages_of_the_grid_cells():
    view = np.random.default_rng(0).integers(0, 256, (128, 256), np.uint8)
    expected = [
        cell.reshape(32, cell.shape[0] // 32, 64, -1).mean(axis=(1, 3))
        for rows, columns in GRIDS
        for band in np.split(view, rows)
        for cell in np.split(band, columns, axis=1)
    ]
    assert len(expected) == 41
    assert np.abs(partition(view, GRIDS) - np.array(expected)).max() <= 1


def test_paper_graph_agrees_with_the_equations_in_floats(paper, images, dusk):
    projections = units.draw_projections(paper.model.settings, np.random.default_rng(0)).astype(
        float
    )
    assert set(np.unique(projections)) == {0, 1}
    assert (projections.sum(axis=1) == 205).all()

    def codes_of(image):
        pixels = partition(view_of(image), GRIDS).reshape(41, 1, 2048).astype(float)
        activity = (pixels @ projections).reshape(82, 192)
        return activity > np.sort(activity)[:, 95:96]

    taught = np.array([codes_of(place.view()) for place in paper.site.places])
    seeds = [np.random.default_rng([0, unit, 1]) for unit in range(82)]
    weights = np.array([adam.fit_unit(taught[:, unit], seeds[unit]) for unit in range(82)])
    session = session_of(paper.model.graph)
    for shot in dusk[:40:8]:
        codes = codes_of(shot.image)
        scores = np.exp(np.einsum('uh,uhp->up', codes, weights))
        scores /= scores.sum(axis=1, keepdims=True)
        votes = np.where(scores >= np.sort(scores)[:, -20:-19], scores, 0).sum(axis=0)
        regions = partition(view_of(shot.image), GRIDS)
        got = session.run(['codes', 'scores', 'votes'], {'regions': regions})
        assert np.array_equal(got[0], codes)
        assert got[1] == pytest.approx(scores, abs=0.01)
        assert got[2] == pytest.approx(votes, abs=0.06)


def test_adam_follows_its_definition():
    codes = np.random.default_rng(1).integers(0, 2, (300, 16))
    weights = np.random.default_rng(2).uniform(-1, 1, (16, 300)) / 4
    first = second = 0
    for epoch in range(1, 201):
        chances = np.exp(codes @ weights)
        gradient = codes.T @ (chances / chances.sum(axis=1, keepdims=True) - np.eye(300)) / 300
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        weights -= 1e-3 * first / (1 - 0.9**epoch) / (np.sqrt(second / (1 - 0.999**epoch)) + 1e-8)
    assert adam.fit_unit(codes, np.random.default_rng(2)) == pytest.approx(weights, abs=1e-3)


@pytest.mark.parametrize('seed', range(20))
def test_vote_sums_each_units_top_k(seed):
    random = np.random.default_rng(seed)
    count, places, top_k = random.integers(1, (90, 60, 30)).tolist()
    scores = random.normal(size=(count, places)).astype(np.float32)
    g = GraphBuilder()
    given = g.input('scores', FLOAT, [count, places])
    g.output('votes', units.add_vote(g, given, 1.0, places, top_k), FLOAT)
    expected = np.zeros(places)
    for row in scores:
        best = np.argsort(-row)[:top_k]
        expected[best] += row[best]
    (votes,) = session_of(g.serialize()).run(None, {'scores': scores})
    assert votes == pytest.approx(expected, abs=1e-4)


def test_map_is_a_stock_onnx_model(folder_map, paper, images):
    onnx.checker.check_model(str(folder_map), full_check=True)
    onnx.checker.check_model(paper.model.graph, full_check=True)
    session = session_of(str(folder_map))
    assert [(each.name, each.shape) for each in session.get_inputs()] == [('regions', [41, 32, 64])]
    scores = session.run(None, {'regions': partition(view_of(images[7]), GRIDS)})[0]
    assert scores.shape == (82, 80)
    assert scores.sum(axis=0).argmax() == 7
    assert session.get_modelmeta().custom_metadata_map['region_drosonet.format_version'] == '2'


@pytest.mark.parametrize('preset', ['robust', 'paper', 'large'])
def test_no_integer_product_can_saturate(preset, folder_map, paper, large):
    """AVX2 without VNNI adds each pair of uint8 x int8 products in an int16.

    The bound on each uint8 operand is derived from the operators, so it holds for any image.
    ARM widens to 32 bits, where the longest sum has to fit.
    """
    graphs = {'paper': paper.model.graph, 'large': large.model.graph}
    graph = onnx.load_from_string(graphs.get(preset) or folder_map.read_bytes()).graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output}

    def largest(name):
        if name in constants:
            return np.abs(constants[name].astype(float)).max()
        if name not in makers:
            return 255
        kind, inputs = makers[name].op_type, makers[name].input
        if kind == 'Greater':
            return 1
        if kind == 'Div' and makers[inputs[1]].op_type == 'Sqrt':
            return 1  # A component over its vector's length.
        if kind == 'Sub':  # A centred code, which lies either side of this.
            return max(largest(inputs[0]) - largest(inputs[1]), largest(inputs[1]))
        if kind == 'Min':
            return min(map(largest, inputs))
        if kind == 'QuantizeLinear' and inputs[1] in makers:
            # Its step is the largest value, divided by this.
            return largest(makers[inputs[1]].input[1]) + largest(inputs[2])
        if kind == 'QuantizeLinear':
            return min(255, np.rint(largest(inputs[0]) / largest(inputs[1])) + largest(inputs[2]))
        if kind in ('Cast', 'Split', 'Gather', 'Reshape', 'Transpose', 'Flatten', 'Unsqueeze'):
            return largest(inputs[0])
        combine = {'Add': sum, 'Mul': np.prod, 'Concat': max}.get(kind)
        return combine([largest(each) for each in inputs]) if combine else np.inf

    products = [node for node in graph.node if node.op_type == 'MatMulInteger']
    assert len(products) > (5 if preset == 'large' else 82)
    for node in products:
        product = largest(node.input[0]) * largest(node.input[1])
        assert 2 * product < 2**15
        assert 2048 * product < 2**31


@pytest.fixture(scope='module')
def large(images):
    """The route's places come last, after 400 of another site."""
    others = [shot.image for shot in Route(200, seed=3).drive(Pass(rate=2, size=(160, 120)))]
    return map_of(route_of(others), route_of(images))


def test_a_shortlist_has_the_scores_and_the_winner_of_the_full_vote(large, dusk):
    full = session_of(fit_model(large.site.places, large.model.settings, shortlisted=False).graph)
    short = session_of(large.model.graph)
    onnx.checker.check_model(large.model.graph, full_check=True)
    for shot in dusk[::10]:
        regions = {'regions': partition(view_of(shot.image), GRIDS)}
        scores, votes = full.run(['scores', 'votes'], regions)
        listed, its_scores = short.run(['shortlist', 'scores'], regions)
        assert len(listed) < 100
        assert votes.argmax() in listed
        assert np.array_equal(its_scores, scores[:, listed])


def test_a_large_map_follows_its_route_and_refuses_another(large, dusk, elsewhere):
    localizer = Localizer(large)
    matches = [localizer.localize(shot.image) for shot in dusk]
    assert max(abs(m.place - 400 - 2.6 * s.time) for m, s in zip(matches, dusk, strict=True)) <= 2
    assert np.mean([match.accepted for match in matches]) > 0.9
    localizer.reset()
    assert not any(localizer.localize(image).accepted for image in elsewhere)
    evidence = localizer.matcher.match(
        view_of(dusk[0].image), np.array([7]), barred=np.array([400])
    )
    assert 7 in evidence.candidates and 400 not in evidence.candidates
    by_region = localizer.matcher.region_scores(large.site.places[430].view()).argmax(axis=1)
    assert np.mean(by_region == 430) > 0.8
