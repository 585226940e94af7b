import math
import re

import numpy as np
import pytest
from conftest import run, write_folder
from helpers import rows_of, write_video

from region_drosonet_ros.core import poses, rigid
from region_drosonet_ros.core.camera import FORWARD
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.opening import open_recording

START = 1_400_000_000


@pytest.fixture(scope='module')
def shots(noon):
    return noon[:24]


@pytest.fixture
def timed(tmp_path, shots):
    folder = write_folder(tmp_path / 'rgb', [shot.image for shot in shots])
    for index, shot in enumerate(shots):
        (folder / f'{index}.png').rename(folder / f'{round((START + shot.time) * 1e9)}.png')
    return folder


@pytest.fixture
def counted(tmp_path, shots):
    return write_folder(tmp_path / 'image_0', [shot.image for shot in shots], '{:06}.png')


def base(shot):
    return rigid.planar(*shot[1:4])


def read(recording, text):
    (file := recording.with_name('poses.txt')).write_text(text, encoding='utf-8')
    with open_recording(recording) as opened:
        return opened.poses(PoseOptions(file=file))


def assert_right(found, shots, radians=0.02):
    truth = np.array([rigid.to_pose(base(shot)) for shot in shots])
    assert poses.distance(found.poses, truth).max() < 0.02
    assert poses.rotation_between(found.poses, truth).max() < radians


def lines(rows, separator=' '):
    return ''.join(separator.join(map(str, row)) + '\n' for row in rows)


@pytest.mark.parametrize(
    ('world', 'body'), [(np.eye(4), np.eye(4)), (np.eye(4), FORWARD), (FORWARD.T, FORWARD)]
)
def test_tum_of_a_robot_or_a_camera_at_another_rate(world, body, timed, shots, noon):
    rows = [[START + s.time, *rigid.to_pose(world @ base(s) @ body)] for s in noon[:30:2]]
    assert_right(
        read(timed, '# ground truth\n# timestamp tx ty tz qx qy qz qw\n' + lines(rows)), shots
    )


def test_kitti(counted, shots):
    rows = [(FORWARD.T @ base(shot) @ FORWARD)[:3].ravel() for shot in shots]
    assert_right(read(counted, lines(rows)), shots)
    with pytest.raises(VprError, match='23 poses for 24 images'):
        read(counted, lines(rows[1:]))


def test_euroc(timed, shots):
    names = [
        '#timestamp',
        *(f'p_RS_R_{a} [m]' for a in 'xyz'),
        *(f'q_RS_{a} []' for a in 'wxyz'),
        'v_RS_R_x',
    ]
    rows = [
        [round((START + s.time) * 1e9), *rigid.to_pose(base(s))[[0, 1, 2, 6, 3, 4, 5]], 0]
        for s in shots
    ]
    assert_right(read(timed, lines([names, *rows], ', ')), shots)


@pytest.mark.parametrize('separator', ',;\t')
def test_table_by_file_in_any_order_with_degrees(separator, counted, shots):
    rows = [[f'images/{i:06}.png', s.x, s.y, math.degrees(s.yaw)] for i, s in enumerate(shots)]
    text = '\ufeffMy route\n\n' + lines([['File', 'X', 'Y', 'Yaw (deg)'], *rows[::-1]], separator)
    text = re.sub(r'(\d)\.(\d)', r'\1,\2', text) if separator == ';' else text
    assert_right(read(counted, text), shots)


def test_a_videos_own_times_and_a_heading_from_the_track(tmp_path, shots, noon):
    video = write_video(tmp_path / 'a.avi', [shot.image for shot in shots], rate=4)
    found = read(video, lines([['time', 'x', 'y'], *(shot[:3] for shot in noon[:40])], ','))
    assert_right(found, shots, radians=0.1)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no poses that can be read'),
        ('x,y,yaw\n', 'no rows'),
        ('x,y,yaw\n"1,500",2,0\n', "line 2: x is '1,500'"),
        ('x,y,yaw\n1,2\n', 'line 2: 2 cells'),
        ('x,y,heading\n1,2,3\n', 'heading means'),
        ('x,y,yaw\n1,2,30\n1,3,31\n1,4,33\n', 'yaw_deg'),
        ('frame,x,y,yaw\n24,1,2,0\n', 'count from 0'),
        ('1e9 0 0 0 0 0 0 1\n2e9 1 0 0 0 0 0 1\n', 'no times that the images share'),
    ],
)
def test_unclear_files_get_their_cause(text, cause, counted):
    with pytest.raises(VprError, match=cause):
        read(counted, text)


def test_a_data_sets_root_names_what_to_give(counted, shots, tmp_path, work):
    (tmp_path / 'poses.txt').write_text(
        lines((FORWARD.T @ base(s) @ FORWARD)[:3].ravel() for s in shots)
    )
    advice = (
        run('train', tmp_path, '-o', work / 'unused.onnx', ok=False).stderr.splitlines()[-1].split()
    )
    assert advice == [str(counted), '--poses', str(tmp_path / 'poses.txt')]
    run('train', *advice, '--spacing', 0.95, '--map-frame', 'site', '--fov', 80)
    rows = rows_of(run('info', '--places').stdout)
    assert [(row['frame'], row['frame_id']) for row in rows] == [
        (str(i), 'site') for i in range(0, 24, 4)
    ]
