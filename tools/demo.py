"""Renders a route, records it, trains on it, and follows a second pass with the real node."""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from region_drosonet_ros.maps.map_file import load_map
from region_drosonet_ros.recordings.pixels import header_stamp
from tools.bag_writer import START, calibration, drive_entries, write_bag
from tools.processes import ROOT, command, node_command, running, stay_on_loopback
from tools.rendered_route import Pass, Route

ROUTE_METRES = 40.0
TEACHING = Pass(speed=1.0, rate=15)
SECOND_PASS = Pass(speed=1.7, rate=10, sideways=0.4, heading=0.06, dusk=True)
_RIGHT_METRES = 1.0
_PLAY_RATE = 25


def record(folder: Path) -> tuple[Path, Path]:
    route = Route(ROUTE_METRES)
    first, second = (
        write_bag(folder / name, [*calibration(trip), *drive_entries(route.drive(trip))])
        for name, trip in (('demo_route', TEACHING), ('demo_query', SECOND_PASS))
    )
    return first, second


def follow(map_path: Path, query: Path) -> list[bool | None]:
    """For each match: whether it was right, or None if it was not accepted."""
    import rclpy
    from vision_msgs.msg import Classification

    route, site = Route(ROUTE_METRES), load_map(map_path).site
    outcomes: list[bool | None] = []

    def show(message: Any) -> None:
        seconds = header_stamp(message) - START
        if not message.results:
            outcomes.append(None)
            print(f'{seconds:5.1f} s  searching')
            return
        place, confidence = int(message.results[0].class_id), message.results[0].score
        truth = route.pose(seconds * SECOND_PASS.speed, SECOND_PASS)
        error = math.dist(truth[:2], site.place(place).pose[:2])
        outcomes.append(error <= _RIGHT_METRES)
        print(
            f'{seconds:5.1f} s  place {place:3}  confidence {confidence:.2f}  '
            f'{error:.2f} m away  {"right" if outcomes[-1] else "WRONG"}',
            flush=True,
        )

    rclpy.init()
    listener = rclpy.create_node('demo')
    listener.create_subscription(Classification, '/vpr/match', show, 10)
    with (
        running(node_command(model=map_path)),
        running(command('play', query, '--rate', _PLAY_RATE)) as player,
    ):
        while player.poll() is None:
            rclpy.spin_once(listener, timeout_sec=0.1)
    rclpy.shutdown()
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--record', type=Path, metavar='DIR', help='only write the two bags')
    parser.add_argument('--map', type=Path, default=ROOT / 'models' / 'demo.onnx')
    arguments = parser.parse_args()
    if arguments.record:
        print(*record(arguments.record), sep='\n')
        return
    stay_on_loopback()
    with tempfile.TemporaryDirectory() as folder:
        print(
            'Rendering the route at noon, then at dusk, faster and 0.4 m to the left.', flush=True
        )
        teaching, query = record(Path(folder))
        subprocess.run(command('train', teaching, '-o', arguments.map, '--force'), check=True)
        outcomes = follow(arguments.map, query)
    if not outcomes:
        sys.exit('No match arrived.')
    right, total = outcomes.count(True), len(outcomes)
    print(
        f'\n{outcomes.count(False)} wrong, {outcomes.count(None)} not accepted.\n'
        f'{right} of {total} matches were right, within {_RIGHT_METRES:g} m: {right / total:.0%}'
    )


if __name__ == '__main__':
    main()
