import json
import math

import numpy as np
import pytest
from conftest import run, write_folder
from helpers import rows_of
from sklearn import metrics

from region_drosonet_ros import VprError
from region_drosonet_ros.evaluation.labels import read_labels
from region_drosonet_ros.evaluation.metrics import calibration_error, precision_recall
from tools.bag_writer import drive_entries, write_bag


def evaluate(*arguments):
    return json.loads(run('evaluate', *arguments, '--json').stdout)


@pytest.mark.parametrize(
    ('correct', 'score', 'auc', 'extended'),
    [
        ([1, 1, 0, 1], [4, 3, 2, 1], 2 / 3 + (2 / 3 + 3 / 4) / 6, 5 / 6),
        ([1, 0], [1, 1], 0.5, 0.25),
        ([0, 1], [2, 1], 0.25, 0),
        ([0, 0], [2, 1], 0, 0),
        ([1], [0], 1, 1),
    ],
)
def test_metrics_by_hand(correct, score, auc, extended):
    curve = precision_recall(np.array(correct, bool), np.array(score, float))
    assert (curve.auc, curve.extended_precision) == pytest.approx((auc, extended))


@pytest.mark.parametrize('seed', range(10))
def test_metrics_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    score = random.random(200).round(1 + seed % 3)
    correct = random.random(200) < score
    precision, recall, _ = metrics.precision_recall_curve(correct, score)
    precision[-1] = precision[-2]  # scikit-learn starts every curve at a precision of 1.
    assert precision_recall(correct, score).auc == pytest.approx(metrics.auc(recall, precision))


def test_threshold_and_calibration_by_hand():
    correct, confidence = np.array([1, 1, 0, 1], bool), np.array([1, 0.9, 0.3, 0.1])
    assert precision_recall(correct, confidence).threshold_for(0.99) == 0.9
    assert calibration_error(correct, confidence) == pytest.approx((0.1 + 0.3 + 0.9) / 4)


def test_truth_from_poses_and_the_report(global_map, dusk_bag, tmp_path):
    named = tmp_path / '<script>x.onnx'
    named.symlink_to(global_map)
    figures = evaluate(named, dusk_bag, '--report', tmp_path / 'report')
    assert figures['filter'] is True
    assert figures['recall_at_1'] > 0.95
    assert figures['verified'] > 0.9
    assert 0 < figures['verified_error_m'] < figures['verified_error_95_m'] < 0.05
    assert 0 < figures['verified_error_deg'] < 0.3
    page = (tmp_path / 'report' / 'index.html').read_text()
    assert 'Good enough' in page
    assert '<script>' not in page
    assert page.count('src="data:image/png') == len(list(tmp_path.glob('report/*.png'))) == 4
    assert evaluate(global_map, dusk_bag, '--tolerance-m', 0.1)['recall_at_1'] == 0


def test_truth_from_frame_order(folder_map, folder):
    figures = evaluate(folder_map, folder, '--single-frame', '--tolerance', 0)
    assert (figures['recall_at_1'], figures['auc'], figures['filter']) == (1, 1, False)


def test_truth_from_a_csv_with_frames_off_the_map(folder_map, tmp_path, images, elsewhere):
    query = write_folder(tmp_path / 'q', [images[9], images[50], elsewhere[0], images[3]])
    (tmp_path / 't.csv').write_text('frame,place\n0,9\n1,20\n2,\n')
    options = ('--ground-truth', tmp_path / 't.csv', '--single-frame', '--report', tmp_path / 'r')
    figures = evaluate(folder_map, query, *options)
    assert (figures['recall_at_1'], figures['off_map_frames']) == (1 / 3, 1)
    assert 'Matched place 50' in (tmp_path / 'r' / 'index.html').read_text()


def test_no_recall_from_a_guessed_alignment(folder_map, global_map, folder, dusk, tmp_path, images):
    odometry = write_bag(tmp_path / 'odometry', drive_entries(dusk[:20]))
    run('train', odometry, '-o', tmp_path / 'o.onnx')
    shorter = write_folder(tmp_path / 'shorter', images[10:20])
    for pair in (
        (folder_map, odometry),
        (global_map, odometry),
        (tmp_path / 'o.onnx', odometry),
        (global_map, folder),
        (folder_map, shorter),
    ):
        assert not {'recall_at_1', 'auc'} & evaluate(*pair).keys()
    assert 'No ground truth' in run('evaluate', folder_map, odometry, '--report', tmp_path).stdout
    assert evaluate(tmp_path / 'o.onnx', odometry, '--tolerance-m', 1)['recall_at_1'] == 1


@pytest.mark.parametrize(
    'text',
    [
        '\ufeffframe,place\r\n0,4\r\n1,\r\n',
        'My run\n\nFrame; Place; note\n1;-1;é\n;;\n0; 4;\n',
        '# frame,place\n0.0e+00,4.0e+00\n1.0e+00,-1.0e+00\n',
        'place\tframe\n4.0\t0\n\t1',
    ],
)
def test_labels_as_people_save_them(text, tmp_path):
    (tmp_path / 't.csv').write_text(text, encoding='utf-8')
    assert read_labels(tmp_path / 't.csv', 5, range(5)) == {0: [4], 1: []}


@pytest.mark.parametrize(
    'row', ['0,5', '9,1', '0,1.5', '0,one', '0,1.000', '0', '0,1,2', '1,', '0,1 000']
)
def test_bad_label_names_its_line(row, tmp_path):
    (tmp_path / 't.csv').write_text(f'frame,place\n1,1\n{row}\n')
    with pytest.raises(VprError, match='line 3'):
        read_labels(tmp_path / 't.csv', 5, range(5))


@pytest.mark.parametrize(
    ('move', 'turn', 'places', 'poses'), [(0, math.pi, 0, 0), (0.8, 0, 1, 0), (0, 0.2, 1, 0)]
)
def test_each_grade_is_judged_by_its_promise(move, turn, places, poses, global_map, dusk, tmp_path):
    shots = [shot._replace(x=shot.x + move, yaw=shot.yaw + turn) for shot in dusk[:30]]
    bag = write_bag(tmp_path / 'b', drive_entries(shots, poses='map'))
    figures = evaluate(global_map, bag, '--report', tmp_path / 'r')
    assert (figures['accepted_precision'], figures['verified_precision']) == (places, poses)
    assert figures['verified_error_m'] == pytest.approx(move, abs=0.03)
    assert figures['verified_error_deg'] == pytest.approx(math.degrees(turn), abs=0.3)
    assert 'Not safe' in (tmp_path / 'r' / 'index.html').read_text()


def test_a_match_four_places_off_is_a_miss_but_is_safe(folder_map, tmp_path, images):
    query = write_folder(tmp_path / 'q', images[4:24])
    assert run('evaluate', folder_map, query, '--tolerance', 2).stdout.startswith('Good enough')
    figures = evaluate(folder_map, query, '--tolerance', 2)
    assert (figures['recall_at_1'], figures['accepted_precision']) == (0, 1)
    assert figures['recall_at_10'] > 0.5


@pytest.mark.parametrize('options', [[], ['--single-frame']])
def test_top_places_and_several_true_ones(options, folder_map, tmp_path, images):
    query = write_folder(tmp_path / 'q', images[20:23])
    rows = rows_of(run('localize', folder_map, query, '--top', 10, *options).stdout)
    tops = [[row[f'top_{rank}'] for rank in range(1, 11)] for row in rows]
    assert [top[0] for top in tops] == ['20', '21', '22']
    assert all(len(set(top)) == 10 and abs(int(top[1]) - int(top[0])) == 1 for top in tops)
    table = f'frame,place\n0,70\n0,20\n1,{tops[1][4]} {tops[1][9]}\n2,{tops[2][5]}\n'
    (tmp_path / 't.csv').write_text(table)
    figures = evaluate(
        folder_map, query, '--ground-truth', tmp_path / 't.csv', '--tolerance', 0, *options
    )
    assert [figures[f'recall_at_{rank}'] for rank in (1, 5, 10)] == [1 / 3, 2 / 3, 1]
