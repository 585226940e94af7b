import os
import subprocess
from pathlib import Path

import cv2
import pytest

from tools.bag_writer import calibration, drive_entries, write_bag
from tools.processes import ROOT, command, stay_on_loopback
from tools.rendered_route import Pass, Route

stay_on_loopback()

NOON = Pass(rate=4)
DUSK = Pass(speed=1.3, rate=4, sideways=0.4, heading=0.08, dusk=True)


def run(*arguments, ok=True, **options):
    """Run a command as a user would. A failure must be one message, not a traceback."""
    result = subprocess.run(
        command(*arguments), capture_output=True, text=True, cwd=ROOT, timeout=120, **options
    )
    assert 'Traceback' not in result.stderr, result.stderr
    assert (result.returncode == 0) == ok, result.stdout + result.stderr
    return result


def write_folder(folder, images, name='{}.png'):
    folder.mkdir(parents=True)
    for index, image in enumerate(images):
        cv2.imencode(Path(name).suffix.lower(), image)[1].tofile(folder / name.format(index))
    return folder


@pytest.fixture(autouse=True)
def ros_home(tmp_path, monkeypatch):
    monkeypatch.setenv('ROS_HOME', str(tmp_path / 'ros_home'))
    return tmp_path / 'ros_home'


@pytest.fixture(scope='session')
def datasets():
    if 'VPR_DATASETS' not in os.environ:
        pytest.skip('VPR_DATASETS does not name the public data')
    return Path(os.environ['VPR_DATASETS'])


@pytest.fixture(scope='session')
def route():
    return Route(40, seed=5)


@pytest.fixture(scope='session')
def noon(route):
    """A shot every 0.25 m."""
    return list(route.drive(NOON))


@pytest.fixture(scope='session')
def dusk(route):
    return list(route.drive(DUSK))


@pytest.fixture(scope='session')
def images(noon):
    """80 images, 0.5 m apart."""
    return [shot.image for shot in noon[::2]]


@pytest.fixture(scope='session')
def elsewhere():
    return [shot.image for shot in Route(20, seed=6).drive(NOON)]


@pytest.fixture(scope='session')
def work(tmp_path_factory):
    return tmp_path_factory.mktemp('work')


@pytest.fixture(scope='session')
def noon_bag(work, noon):
    return write_bag(work / 'noon', [*calibration(), *drive_entries(noon, poses='map')])


@pytest.fixture(scope='session')
def dusk_bag(work, dusk):
    return write_bag(work / 'dusk', drive_entries(dusk, poses='map'))


@pytest.fixture(scope='session')
def folder(work, images):
    return write_folder(work / 'folder', images)


@pytest.fixture(scope='session')
def global_map(work, noon_bag):
    """Its places are `images`, with poses in the frame `map`."""
    run('train', noon_bag, '-o', work / 'global.onnx', '--spacing', 0.45)
    return work / 'global.onnx'


@pytest.fixture(scope='session')
def folder_map(work, folder):
    run('train', folder, '-o', work / 'folder.onnx')
    return work / 'folder.onnx'


@pytest.fixture
def robot(tmp_path):
    pytest.importorskip('rclpy')
    from robot import Robot

    with Robot(tmp_path) as robot:
        yield robot
