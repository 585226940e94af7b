import json
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import run, write_folder
from helpers import map_of, route_of

from region_drosonet_ros import Localizer, VprError
from region_drosonet_ros.maps.map_file import load_map, save_map
from region_drosonet_ros.matching.calibration import CALIBRATIONS
from tools.bag_writer import drive_entries, write_bag
from tools.processes import ROOT

FIXTURES = Path(__file__).parent / 'maps'
TINY = FIXTURES / 'format_1.onnx'


def test_format_1_with_odometry_gives_its_answers():
    expected = json.loads((FIXTURES / 'format_1.json').read_text())
    localizer = Localizer.load(TINY, single_frame=True)
    site = localizer.map.site
    assert site.pose[:, :2] == pytest.approx(np.array(expected['xy']))
    assert [place.stamp for place in site.places] == expected['stamps']
    assert site.routes[0].topic == expected['topic']
    for place in range(len(site)):
        match = localizer.localize(np.roll(site.picture(place, 256), 16, axis=1))
        assert match.place == expected['places'][place]
        assert match.offset == pytest.approx(expected['offsets'][place], abs=0.005)


def test_info_shows_the_files_version_and_edit_brings_it_up_to_date(tmp_path):
    assert 'format version 1' in run('info', TINY).stdout
    assert 'format version 2' in run('edit', TINY, '-o', tmp_path / 'm.onnx').stdout
    assert (
        run('info', tmp_path / 'm.onnx', '--places').stdout == run('info', TINY, '--places').stdout
    )
    old, new = load_map(TINY), load_map(tmp_path / 'm.onnx')
    assert [p.jpeg for p in old.site.places] == [p.jpeg for p in new.site.places]
    assert old.model == new.model


def test_a_refit_of_the_confidence_leaves_written_maps_alone(monkeypatch, global_map, elsewhere):
    def confidences():
        return [
            Localizer.load(path).localize(elsewhere[0]).confidence for path in (TINY, global_map)
        ]

    before = confidences()
    monkeypatch.setitem(CALIBRATIONS, 'robust', CALIBRATIONS['robust']._replace(bias=30))
    assert confidences() == before


def test_even_noise_keeps_a_place_under_24_kilobytes(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (60, 128, 256), np.uint8)
    sizes = []
    for count in 20, 60:
        route, places = route_of(noise[:count])
        full = [replace(place, landmarks=np.ones((120, 4), np.float32)) for place in places]
        save_map(map_of((route, full)), tmp_path / f'{count}.onnx')
        sizes.append((tmp_path / f'{count}.onnx').stat().st_size)
    assert sizes[0] + 980 * (sizes[1] - sizes[0]) / 40 <= 24e6


@pytest.mark.parametrize('version', [1, 2])
def test_any_flipped_bit_or_cut_is_refused(version, tmp_path):
    save_map(load_map(TINY), tmp_path / 'new.onnx')
    data = (TINY if version == 1 else tmp_path / 'new.onnx').read_bytes()
    random = np.random.default_rng(0)
    spots = [*random.integers(len(data), size=100), *range(len(data) - 150, len(data))]
    for spot in spots:
        flipped = bytearray(data)
        flipped[spot] ^= 1 << random.integers(8)
        for damaged in flipped, data[:spot]:
            (tmp_path / 'm.onnx').write_bytes(damaged)
            with pytest.raises(VprError, match=r'damaged|not a map|newer'):
                Localizer.load(tmp_path / 'm.onnx')


def test_refusals_give_the_reason(tmp_path):
    model, path = onnx.load(TINY), tmp_path / 'm.onnx'
    path.write_bytes(TINY.read_bytes()[:5000])
    assert 'truncated' in run('info', path, ok=False).stderr
    next(each for each in model.metadata_props if 'version' in each.key).value = '99'
    onnx.save(model, path)
    assert 'newer map format 99' in run('info', path, ok=False).stderr
    onnx.save(onnx.helper.make_model(onnx.GraphProto(name='other')), path)
    assert 'not a map' in run('info', path, ok=False).stderr


def test_map_that_names_another_file_is_refused(tmp_path):
    tiny = load_map(TINY)
    model = onnx.load_from_string(tiny.model.graph)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], 'weights.bin')
    save_map(
        replace(tiny, model=replace(tiny.model, graph=model.SerializeToString())),
        tmp_path / 'm.onnx',
    )
    with pytest.raises(VprError, match='other files'):
        Localizer.load(tmp_path / 'm.onnx')


@pytest.mark.parametrize('preset', ['robust', 'paper'])
def test_same_input_and_seed_give_the_same_bytes(preset, tmp_path, images):
    folder = write_folder(tmp_path / 'f', images[:40])
    for name, seed in ('a', 1), ('b', 1), ('c', 2):
        run(
            'train',
            folder,
            '-o',
            tmp_path / name,
            '--seed',
            seed,
            '--preset',
            preset,
            '--grids',
            '2x2',
        )
    first, same, other = (load_map(tmp_path / name) for name in 'abc')
    assert (tmp_path / 'a').read_bytes() == (tmp_path / 'b').read_bytes()
    assert first.model.graph == same.model.graph != other.model.graph


def test_output_is_checked_before_the_work_and_replaced_only_by_force(tmp_path, folder):
    old = tmp_path / 'm.onnx'
    old.write_bytes(TINY.read_bytes())
    assert '--force' in run('train', tmp_path / 'missing', '-o', old, ok=False).stderr
    assert 'Cannot write' in run('train', tmp_path / 'missing', '-o', old / 'm', ok=False).stderr
    assert old.read_bytes() == TINY.read_bytes()
    run('train', folder, '-o', old, '--force')
    assert len(load_map(old).site) == 80


def test_force_destroys_nothing_but_a_map(tmp_path, noon):
    bag = write_bag(tmp_path / 'bag', drive_entries(noon[:8]))
    (tmp_path / 'link').symlink_to(bag / 'bag.mcap')
    (tmp_path / 'notes.txt').write_text('mine')
    before = {file: file.read_bytes() for file in tmp_path.rglob('*.*')}
    for command_start in ('train', bag / 'bag.mcap'), ('edit', TINY, '--add', bag):
        for output in 'bag/bag.mcap', 'bag/new.onnx', 'link', 'notes.txt':
            refusal = run(*command_start, '-o', tmp_path / output, '--force', ok=False)
            assert 'Choose another' in refusal.stderr
    assert {file: file.read_bytes() for file in tmp_path.rglob('*.*')} == before


def test_full_disk_leaves_the_old_map(tmp_path, folder):
    (tmp_path / 'm.onnx').write_bytes(TINY.read_bytes())

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = ('train', folder, '-o', tmp_path / 'm.onnx', '--force')
    assert 'Cannot write' in run(*arguments, ok=False, preexec_fn=little_room).stderr
    assert {file.name: file.read_bytes() for file in tmp_path.glob('*.*')} == {
        'm.onnx': TINY.read_bytes()
    }


@pytest.mark.parametrize('ending', [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_save_leaves_the_old_map(ending, tmp_path, folder):
    """The signal comes when the new map is on disk, and about to take the old one's name."""
    (path := tmp_path / 'm.onnx').write_bytes(TINY.read_bytes())
    program = f"""
import os, signal, sys
from region_drosonet_ros.cli.main import main

def interrupt(event, arguments):
    if event == 'os.rename' and os.fspath(arguments[0]).endswith('.partial'):
        print(os.path.getsize(arguments[0]), flush=True)
        signal.raise_signal({int(ending)})

sys.addaudithook(interrupt)
sys.exit(main())
"""
    arguments = [sys.executable, '-c', program, 'train', folder, '-o', path, '--force']
    done = subprocess.run(arguments, capture_output=True, cwd=ROOT, timeout=60)
    is_killed = ending == signal.SIGKILL
    assert (done.returncode, done.stderr) == (-ending if is_killed else 130, b'')
    assert int(done.stdout) > 100_000
    assert path.read_bytes() == TINY.read_bytes()
    assert len(list(tmp_path.glob('.*.partial'))) == is_killed


def test_shipped_demo_map_is_small_and_opens():
    path = ROOT / 'models' / 'demo_route.onnx'
    assert path.stat().st_size < 3_000_000
    assert load_map(path).model.settings.preset == 'robust'
