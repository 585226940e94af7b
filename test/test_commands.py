import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from conftest import run, write_folder
from helpers import rows_of

from region_drosonet_ros import Localizer
from region_drosonet_ros.matching.settings import PRESETS
from region_drosonet_ros.teaching.training import estimate_seconds
from region_drosonet_ros.work import WORKERS
from tools.bag_writer import START, drive_entries, write_bag
from tools.processes import ROOT, command, running


def run_without(module, *arguments):
    program = (
        f'import sys; sys.modules[{module!r}] = None\n'
        'from region_drosonet_ros.cli.main import main; sys.exit(main())'
    )
    arguments = [sys.executable, '-c', program, *map(os.fspath, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize(
    'name', ['train', 'edit', 'localize', 'evaluate', 'info', 'play', 'vpr_node']
)
def test_help_has_examples_and_needs_no_numpy(name):
    assert 'examples:\n  ros2 ' in run_without('numpy', name, '--help').stdout


def test_train_writes_the_default_map_and_sums_up(noon_bag, folder, ros_home, noon):
    summary = run('train', noon_bag, folder, '--spacing', 0.95).stdout
    for fact in 'Places   120', 'from /tf', 'skipped 0', 'ros2 launch region_drosonet_ros vpr':
        assert fact in summary
    assert float(re.search(r'length +([\d.]+) m', summary)[1]) == pytest.approx(39, abs=0.2)
    rows = rows_of(run('info', ros_home / 'region_drosonet' / 'map.onnx', '--places').stdout)
    listed = [float(rows[3][name]) for name in ('stamp', 'x', 'y', 'yaw')]
    assert listed == pytest.approx([START + 3, *noon[12][1:4]], abs=1e-3)
    assert (rows[41]['route'], rows[41]['source'], rows[41]['x']) == ('1', 'folder/1.png', '')


def test_network_options(folder, tmp_path):
    options = ('--grids', '1x1', '--units-per-region', 82, '--hidden', 16, '--top-k', 3)
    summary = run('train', folder, '--preset', 'paper', *options).stdout
    assert '82 units on 1 regions (grids 1x1), hidden size 16, top 3' in summary


def test_localize_gives_what_the_python_api_gives(folder_map, tmp_path, dusk):
    large = [cv2.resize(shot.image, (640, 480)) for shot in dusk[:15]]
    query = write_folder(tmp_path / 'q', large, '{}.jpg')
    localizer = Localizer.load(folder_map)
    rows = rows_of(run('localize', folder_map, query).stdout)
    assert [row['frame'] for row in rows] == [str(frame) for frame in range(15)]
    for row in rows:
        match = localizer.localize(cv2.imread(str(query / f'{row["frame"]}.jpg')))
        assert (int(row['place']), row['accepted']) == (match.place, str(match.accepted).lower())
        assert float(row['confidence']) == pytest.approx(match.confidence, abs=1e-6)
        assert float(row['offset']) == pytest.approx(match.offset, abs=1e-4)


def test_localize_uses_a_bags_odometry_unless_told_not_to(global_map, dusk, tmp_path):
    frozen = [shot._replace(image=dusk[min(i, 5)].image) for i, shot in enumerate(dusk[:10])]
    bag = write_bag(tmp_path / 'b', drive_entries(frozen, poses='odom'))
    for options, last in ([], 'false'), (['--no-odometry'], 'true'):
        rows = rows_of(run('localize', global_map, bag, *options).stdout)
        assert [rows[5]['accepted'], rows[9]['accepted']] == ['true', last]


def test_another_aspect_ratio_gets_one_warning(folder_map, tmp_path, images):
    query = write_folder(tmp_path / 'q', [image[30:210] for image in images[:3]])
    assert run('localize', folder_map, query).stderr.count('aspect ratio') == 1


def test_names_in_csv_stay_text(tmp_path, images):
    run('train', write_folder(tmp_path / '=SUM(1,"2")', images[:2]))
    assert rows_of(run('info', '--places').stdout)[0]['source'] == '\'=SUM(1,"2")/0.png'


@pytest.mark.parametrize(
    ('arguments', 'advice'),
    [
        (['train', 'nowhere'], 'does not exist'),
        (['train', 'README.md'], 'not a recording'),
        (['train', 'config'], 'not a recording'),
        (['train', 'x', '--grids', '3'], 'not a grid'),
        (['train', 'x', '--spacing', 'nan'], 'must be'),
        (['localize', 'nowhere.onnx', 'x'], 'train MY_BAG'),
        (['localize', 'a', 'b', '--min-confidence', '2'], 'from 0 to 1'),
    ],
)
def test_mistakes_get_one_message(arguments, advice):
    assert advice in run(*arguments, ok=False).stderr


def test_missing_libraries_are_named_and_only_the_node_needs_ros(folder_map, folder):
    assert re.search('pip install.* onnx', run_without('onnx', 'train', 'nowhere').stderr)
    assert run_without('rclpy', 'localize', folder_map, folder).returncode == 0
    assert 'Source your ROS' in run_without('rclpy', 'vpr_node').stderr


def test_only_the_ros_package_imports_ros():
    package = ROOT / 'region_drosonet_ros'
    pattern = re.compile(r'^\s*(from|import) (rclpy|cv_bridge|\w+_(msgs|srvs))', re.MULTILINE)
    users = {file.parent for file in package.rglob('*.py') if pattern.search(file.read_text())}
    assert users == {package / 'ros'}


def test_only_large_paper_jobs_are_expected_to_be_long():
    assert estimate_seconds(PRESETS['paper'], 10_000) > 1800
    assert estimate_seconds(PRESETS['paper'], 200) < 30
    assert estimate_seconds(PRESETS['robust'], 50_000) == 0


@pytest.mark.parametrize('megabytes', [400, 600, 750, 900])
def test_little_address_space_finishes_or_ends_with_one_line(megabytes, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 10**6,) * 2)

    done = subprocess.run(
        command('train', folder), capture_output=True, cwd=ROOT, timeout=60, preexec_fn=limit
    )
    assert (done.returncode, len(done.stderr.splitlines())) in ((0, 0), (1, 1)), done.stderr


def test_a_hang_up_leaves_no_unpacked_bag(tmp_path, noon):
    bag = write_bag(tmp_path / 'b', drive_entries(noon), compression='file')
    (scratch := tmp_path / 'scratch').mkdir()
    with running(command('train', bag), env=os.environ | {'TMPDIR': str(scratch)}) as process:
        while not list(scratch.glob('*/*.mcap')):
            assert process.poll() is None
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 130
    assert not list(scratch.iterdir())


def test_onnxruntimes_telemetry_is_off(folder_map, folder, tmp_path):
    """Where it is on, it keeps an identifier in the home or the temporary folder."""
    clean = {name: value for name, value in os.environ.items() if 'TELEMETRY' not in name}
    run(
        'localize', folder_map, folder, env=clean | dict.fromkeys(['HOME', 'TMPDIR'], str(tmp_path))
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize('ending', [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_train(ending, noon_bag):
    if WORKERS < 2:
        pytest.skip('one core gets no workers')
    with running(command('train', *[noon_bag] * 5), stderr=subprocess.PIPE) as process:
        while not Path(f'/proc/{process.pid}/task/{process.pid}/children').read_text():
            assert process.poll() is None
        process.send_signal(ending)
        # The pipe closes only once every process that holds it has ended.
        assert b'Traceback' not in process.communicate(timeout=30)[1]
