"""The measured pose: on a real street, and in rendered sites."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import parser_for, print_table
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import FORWARD
from region_drosonet_ros.localization.localizer import Localizer
from tools import bag_writer
from tools.bag_writer import CAMERA, START, Entry, calibration, drive_entries
from tools.rendered_route import NOON, Pass, Route, Shot, Warehouse
from tools.trials import Answer, Precision, drive, precision, teach


def street(data: Path, metres: float = 0, degrees: float = 0) -> list[Answer]:
    """Taught by the left camera's even frames, with this noise on their poses; repeated by the
    right camera's odd ones."""
    left, right = np.loadtxt(data / 'calib.txt').reshape(2, 3, 4)
    rows, random = np.loadtxt(data / 'poses.txt').reshape(-1, 3, 4), np.random.default_rng(0)
    poses = [FORWARD @ np.vstack([row, [0, 0, 0, 1]]) @ FORWARD.T for row in rows]
    taught, seen = (
        [cv2.imread(str(f)) for f in sorted((data / n).iterdir())] for n in ('image_l', 'image_r')
    )
    info = bag_writer.camera_info(START, (taught[0].shape[1], taught[0].shape[0]), left[0, 0])
    info.k[:] = left[:, :3].ravel()
    entries: list[Entry] = [bag_writer.mounting(), ('/camera/camera_info', START, info)]
    for frame in range(0, len(poses), 2):
        stamp, noise = START + frame / 10, random.normal(0, (metres, metres, math.radians(degrees)))
        link = bag_writer.link(stamp, 'map', 'base_link', poses[frame] @ rigid.planar(*noise))
        entries += [
            ('/tf', stamp, link),
            (CAMERA, stamp, bag_writer.raw_image(stamp, taught[frame])),
        ]
    aside = rigid.planar(0, right[0, 3] / right[0, 0], 0)
    shots = (
        Shot(i / 10, *rigid.to_planar(poses[i] @ aside), seen[i]) for i in range(1, len(poses), 2)
    )
    return drive(Localizer(teach(entries)), shots)


def passage(seed: int, known: list[Entry]) -> list[Answer]:
    route = Route(30, seed)
    localizer = Localizer(teach([*known, *drive_entries(route.drive(NOON), poses='map')]))
    trips = (
        Pass(rate=3, sideways=y, heading=h, dusk=True)
        for y, h in ((0.3, 0.05), (0.7, 0.15), (-0.7, 0.1))
    )
    return [answer for trip in trips for answer in drive(localizer, route.drive(trip))]


def warehouse(seed: int) -> Iterator[tuple[str, list[Answer]]]:
    world, random, trip = Warehouse(seed), np.random.default_rng(seed), Pass(rate=5)
    tours = (world.drive(corners, trip) for corners in (world.TOUR, world.TOUR[::-1]))
    localizer = Localizer(teach(*([*calibration(), *drive_entries(t, poses='map')] for t in tours)))

    def set_down(headings: list[float]) -> list[Answer]:
        x, y = random.uniform(1, 15), random.choice(world.AISLES) + random.uniform(-0.5, 0.5)
        return drive(localizer, (world.shot(i / 10, x, y, yaw) for i, yaw in enumerate(headings)))

    for name, least, most in ('within 30°', 0, 30), ('30° to 45°', 30, 45):
        turns = np.radians(random.uniform(least, most, 60)) * random.choice((-1, 1), 60)
        headings = turns + random.choice((0, math.pi), 60)
        yield (
            f'Warehouse, set down {name}, after 1 s',
            [set_down([yaw] * 10)[-1] for yaw in headings],
        )
    spins = [set_down(list(random.uniform(0, math.tau) + np.arange(63) / 10)) for _ in range(30)]
    yield (
        'Warehouse, turning once on the spot, every frame',
        [each for spin in spins for each in spin],
    )
    restocked = Warehouse(seed, world.AISLES).drive(world.TOUR, replace(trip, sideways=0.3))
    yield 'Warehouse, every aisle restocked', drive(localizer, restocked)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--seed', type=int, default=200)
    arguments = parser.parse_args()

    def runs() -> Iterator[tuple[str, list[Answer]]]:
        yield 'Real street', street(arguments.data / 'kitti')
        yield 'Real street, taught 2 cm and 0.3° off', street(arguments.data / 'kitti', 0.02, 0.3)
        yield 'Real street, taught 5 cm and 1° off', street(arguments.data / 'kitti', 0.05, 1)
        yield 'Passage at dusk', passage(arguments.seed, calibration())
        yield 'The same, camera estimated', passage(arguments.seed, [])
        yield from warehouse(arguments.seed)

    print_table(['Run', *Precision._fields], ([name, *precision(each)] for name, each in runs()))


if __name__ == '__main__':
    main()
