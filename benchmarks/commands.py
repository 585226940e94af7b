"""Wall time and peak memory of the commands, on long rendered bags at 640x480 and 30 Hz."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import print_table
from benchmarks.speed import posed_bags
from tools.bag_writer import drive_entries, write_bag
from tools.processes import command
from tools.rendered_route import Pass, Route, Shot

_RATE = 30
# A small process in between, since a child's peak memory starts at its parent's.
_MEASURE = (
    'import resource, subprocess, sys, time; start = time.perf_counter(); '
    'subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); '
    'print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)'
)


def measure(*arguments: object) -> list[object]:
    seconds, kilobytes = subprocess.check_output(
        [sys.executable, '-c', _MEASURE, *command(*arguments)]
    ).split()
    return [float(seconds), round(int(kilobytes) / 1024)]


def laps(lap: list[Shot], count: int) -> Iterator[Shot]:
    """Rendering is slow, so the same minute is driven again, further along."""
    for number in range(count):
        for shot in lap:
            yield shot._replace(time=shot.time + 60 * number, x=shot.x + 60 * number)


def rows(folder: Path) -> Iterator[list[object]]:
    lap = list(Route(60, seed=21).drive(Pass(rate=_RATE, size=(640, 480))))
    long = write_bag(folder / 'long', drive_entries(laps(lap, 10), jpeg=True))
    short = write_bag(folder / 'short', drive_entries(lap, jpeg=True))
    path = folder / 'map.onnx'

    def train(bag: Path, *options: object) -> list[object]:
        return measure('train', bag, '-o', path, '--force', *options)

    for storage in 'mcap', 'sqlite3':
        raw = write_bag(folder / 'raw', drive_entries(lap), storage=storage)
        yield [f'train: 1 minute, raw, {storage}', *train(raw)]
        shutil.rmtree(raw)
    yield ['train: 1 minute, JPEG, every frame (1,800 places)', *train(short, '--every-frame')]
    yield ['train: 10 minutes, every frame (18,000 places)', *train(long, '--every-frame')]
    yield ['train: 10 minutes, JPEG, no poses', *train(long, '--pose-source', 'none')]
    yield ['train: 10 minutes, JPEG (1,200 places)', *train(long)]
    yield ['info: 1,200 places', *measure('info', path)]
    yield ['train: 1 minute, JPEG (120 places)', *train(short)]
    yield ['localize: 1 minute, JPEG', *measure('localize', path, short)]
    report = ('--tolerance-m', 1, '--report', folder / 'report')
    yield ['evaluate --report: 1 minute, JPEG', *measure('evaluate', path, short, *report)]
    routes = posed_bags(folder, 50)
    for count in 5, 50:
        costs = measure('train', *routes[:count], '-o', path, '--force', '--every-frame')
        yield [f'train: {200 * count:,} places with landmarks', *costs]
    yield ['info: 10,000 places', *measure('info', path)]
    yield ['--help', *measure('train', '--help')]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(['Command', 'Seconds', 'Peak MB'], rows(Path(folder)))


if __name__ == '__main__':
    main()
