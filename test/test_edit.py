import json
import shutil
import stat

import numpy as np
import pytest
from conftest import NOON, run, write_folder
from helpers import rows_of

from region_drosonet_ros import Localizer
from region_drosonet_ros.maps.map_file import load_map
from tools.bag_writer import drive_entries, write_bag
from tools.rendered_route import Route


@pytest.fixture
def path(global_map, tmp_path):
    return shutil.copy(global_map, tmp_path / 'site.onnx')


def places(path):
    return rows_of(run('info', path, '--places').stdout)


def test_numbers_never_change_and_are_never_used_again(path, tmp_path, elsewhere, images):
    other = write_folder(tmp_path / 'other', elsewhere[::2])
    run('edit', path, '--add', other, '--force')
    before = places(path)
    run('edit', path, '--remove', 0, '--force')
    assert places(path) == before[80:]
    localizer = Localizer.load(path)
    assert localizer.localize(elsewhere[20]).place == 90
    assert all(localizer.localize(image).place >= 80 for image in images[:20])
    assert json.loads(run('evaluate', path, other, '--json').stdout)['recall_at_1'] == 1
    run('edit', path, '--remove', 1, '--add', other, '--force')
    assert [(row['route'], row['place']) for row in places(path)[:1]] == [('2', '120')]


def test_edited_map_equals_the_trained_one(path, tmp_path, noon_bag, elsewhere):
    other = write_folder(tmp_path / 'other', elsewhere[::8])
    for route in 1, 2, 3:
        run('edit', path, '--add', other, *(['--remove', route - 1] * (route > 1)), '--force')
    run('train', noon_bag, other, '--spacing', 0.45, '-o', tmp_path / 'trained.onnx')
    assert load_map(path).model == load_map(tmp_path / 'trained.onnx').model


def test_each_odometry_gets_a_frame_of_its_own(tmp_path, noon):
    bag, path = write_bag(tmp_path / 'b', drive_entries(noon[:8])), tmp_path / 'm.onnx'
    run('train', bag, bag, '-o', path)
    run('edit', path, '--remove', 1, '--add', bag, '--force')
    assert {(r['route'], r['frame_id']) for r in places(path)} == {
        ('0', 'vpr_route'),
        ('2', 'vpr_route_2'),
    }


@pytest.mark.parametrize('poses', ['map', 'odom', None])
def test_replace_drops_just_the_places_passed_and_keeps_labels(poses, path, tmp_path, noon, dusk):
    run('edit', path, '--label', 'dock=28-31', '--force')
    again = write_bag(tmp_path / 'again', drive_entries(noon[41:82], poses=poses))
    run('edit', path, '--add', again, '--replace', '--force')
    gone = set(range(80)) - {int(row['place']) for row in places(path)}
    assert set(range(22, 39)) <= gone <= set(range(20, 42))
    localizer = Localizer.load(path)
    assert np.mean([localizer.localize(shot.image).accepted for shot in dusk]) > 0.85
    assert localizer.localize(noon[59].image, 0).label == 'dock'


def test_replace_goes_by_poses_where_the_look_has_changed(path, tmp_path, noon):
    repainted = Route(40, seed=9).drive(NOON)
    shots = [old._replace(image=new.image) for old, new in zip(noon, repainted, strict=True)]
    backwards = [shot._replace(yaw=shot.yaw + 3.14) for shot in shots[100:120]]
    bags = (
        write_bag(tmp_path / n, drive_entries(s, poses='map'))
        for n, s in [('a', shots[40:81]), ('b', backwards)]
    )
    done = run('edit', path, '--add', next(bags), '--add', next(bags), '--replace', '--force')
    assert 'replaces none' in done.stderr
    gone = set(range(80)) - {int(row['place']) for row in places(path)}
    assert set(range(20, 40)) <= gone <= set(range(20, 41))


def test_labels_are_set_cleared_and_stay_text(path, folder):
    labels = 'dock=0-9', '=4-5', 'Gang "Süd", 3=20', '=1+1=30-31'
    summary = run('edit', path, *(f'--label={label}' for label in labels), '--force').stdout
    assert 'dock: places 0 to 3, 6 to 9' in summary
    for rows in places(path), rows_of(run('localize', path, folder).stdout):
        seen = [rows[place]['label'] for place in (3, 4, 10, 20, 30)]
        assert seen == ['dock', '', '', 'Gang "Süd", 3', "'=1+1"]


@pytest.mark.parametrize(
    ('arguments', 'advice'),
    [
        (['--remove', 4], 'no route 4'),
        (['--remove', 0], 'last route'),
        (['--label', 'dock=70-80'], 'no place 80'),
        (['--label', 'dock'], 'NAME=FIRST-LAST'),
        (['--label', 'dock=9-2'], 'ends before'),
        (['--replace'], '--add'),
        (['--add', 'nowhere'], 'does not exist'),
        (['--add', 'wide'], 'aspect ratio'),
        (['--add', 'wide', '--start', 5], 'no frame between'),
    ],
)
def test_bad_edit_leaves_the_map(arguments, advice, path, tmp_path, images):
    wide = write_folder(tmp_path / 'wide', [image[30:210] for image in images[:3]])
    before = path.read_bytes()
    arguments = [wide if each == 'wide' else each for each in arguments]
    assert advice in run('edit', path, *arguments, '--force', ok=False).stderr
    assert path.read_bytes() == before


def test_only_force_overwrites_and_a_private_map_stays_private(path):
    assert '--force' in run('edit', path, ok=False).stderr
    assert '--force' in run('edit', path, '-o', path, ok=False).stderr
    path.chmod(0o600)
    run('edit', path, '--force')
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_start_and_end_trim_and_frames_keep_their_numbers(noon_bag, folder, tmp_path):
    run('train', noon_bag, folder, '--every-frame', '--start', 2, '--end', 3, '-o', tmp_path / 'm')
    assert [int(row['frame']) for row in places(tmp_path / 'm')] == [*range(8, 13), *range(20, 31)]
