"""Teaches a rendered warehouse, sets a robot down in it, and lets the real node steer it home."""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from region_drosonet_ros import Localizer
from tools.bag_writer import calibration, drive_entries, write_bag
from tools.processes import ROOT, command, node_command, running, stay_on_loopback
from tools.rendered_route import Pass, Shot, Warehouse

SITE = Warehouse(seed=3)
_CORNERS = (-1, 0), (18, 0), (18, 5), (-2, 5), (-2, 10), (6, 10)
_LABELS = 'dock=0-3', 'aisle 2=50-60'
_SET_DOWN = 6.0, 0.6, math.radians(100)
_TEACHING, _SECOND_PASS = Pass(rate=10), Pass(speed=1.5, rate=10, sideways=0.4, dusk=True)
_ROUNDING_METRES, _STEP_METRES = 0.9, 0.05


def drive(trip: Pass) -> list[Shot]:
    """Along the aisles, with the corners rounded."""
    corners = np.array(_CORNERS, float)
    ends = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    line = np.column_stack(
        [np.interp(np.arange(0, ends[-1], _STEP_METRES), ends, v) for v in corners.T]
    )
    line = cv2.GaussianBlur(
        line, (1, 0), 0, sigmaY=_ROUNDING_METRES / _STEP_METRES, borderType=cv2.BORDER_REPLICATE
    )
    shots = []
    stride = round(trip.speed / trip.rate / _STEP_METRES)
    for index, ((x, y), (dx, dy)) in enumerate(
        zip(line[::stride], np.gradient(line, axis=0)[::stride], strict=True)
    ):
        yaw, aside = math.atan2(dy, dx), trip.sideways
        shots.append(
            SITE.shot(
                index / trip.rate, x - aside * math.sin(yaw), y + aside * math.cos(yaw), yaw, trip
            )
        )
    return shots


def record(path: Path, trip: Pass) -> Path:
    return write_bag(path, [*calibration(trip), *drive_entries(drive(trip), poses='map')])


def teach(map_path: Path) -> None:
    print('1. Recording a drive through a rendered warehouse, and training on it.\n', flush=True)
    with tempfile.TemporaryDirectory() as folder:
        bag = record(Path(folder) / 'demo_route', _TEACHING)
        subprocess.check_output(command('train', bag, '-o', map_path, '--force'))
    labels = (word for label in _LABELS for word in ('--label', label))
    subprocess.check_output(command('edit', map_path, '--force', *labels))
    subprocess.run(command('info', map_path), check=True)


def follow(map_path: Path, picture: Path) -> bool:
    """Whether the robot arrived."""
    from tools.demo_picture import draw
    from tools.demo_robot import Robot

    localizer = Localizer.load(map_path)
    site = localizer.map.site
    with (
        running(node_command(model=map_path), stderr=subprocess.DEVNULL),
        running([sys.executable, 'examples/follow_route.py'], stderr=subprocess.DEVNULL),
        Robot(SITE, *_SET_DOWN) as robot,
    ):
        print('\n2. Setting the robot down, facing a rack. It turns until a pose is verified.\n')
        print(robot.find_pose(), flush=True)
        print('\n3. examples/follow_route.py now steers, by nothing but the camera.\n')
        for index, step in enumerate(robot.follow()):
            if index % 40 == 0:
                print(step, flush=True)
    errors = [step.error for step in robot.steps if step.verified]
    left = math.dist(robot.steps[-1].pose[:2], site.pose[-1, :2])
    draw(SITE, localizer, robot.steps).savefig(picture, dpi=100)
    print(
        f'\nStopped {left:.2f} m from the end of the route. {len(errors)} of {len(robot.steps)} '
        f'frames were verified, with a median error of {np.median(errors):.3f} m and at worst '
        f'{max(errors):.3f} m.\nPicture: {picture}'
    )
    return left < 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--record', type=Path, metavar='DIR', help='only write two bags of the site'
    )
    parser.add_argument('--map', type=Path, default=ROOT / 'models' / 'demo.onnx')
    parser.add_argument('--picture', type=Path, help='default: beside the map')
    arguments = parser.parse_args()
    if arguments.record:
        for name, trip in ('demo_route', _TEACHING), ('demo_query', _SECOND_PASS):
            print(record(arguments.record / name, trip))
        return
    stay_on_loopback()
    teach(arguments.map)
    if not follow(arguments.map, arguments.picture or arguments.map.with_suffix('.png')):
        sys.exit('The robot did not arrive.')


if __name__ == '__main__':
    main()
