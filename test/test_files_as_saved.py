"""Videos, folders and bags as people really have them."""

import os
import re
import struct

import cv2
import numpy as np
import pytest
from conftest import run, write_folder
from helpers import chosen, write_video
from mcap.writer import Writer
from PIL import Image, ImageOps

from region_drosonet_ros import Localizer
from region_drosonet_ros.core.variety import variety
from region_drosonet_ros.core.view import Glimpse, view_of
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings import opening
from region_drosonet_ros.recordings.folder import visible_files
from region_drosonet_ros.recordings.frame import Span
from region_drosonet_ros.recordings.pixels import read_image
from tools.bag_writer import CAMERA, TYPES, header, message, raw_image, transform, write_bag


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize('name', ['a.avi', 'a.mkv'])
def test_a_cut_video_is_refused_with_the_part_to_use(name, tmp_path, images):
    video = write_video(tmp_path / name, images)
    os.truncate(video, video.stat().st_size // 2)
    with pytest.raises(VprError, match='of its 80 frames') as refusal:
        chosen(video)
    end = float(re.search(r'--end (\S+)', str(refusal.value))[1])
    assert 35 <= len(chosen(video, every_frame=True, span=Span(end=end))[1]) <= 42
    assert run('train', video, '--end', end).stdout


def test_a_video_that_does_not_decode_has_its_codec_named(tmp_path, images):
    video = write_video(tmp_path / 'a.avi', images[:5])
    video.write_bytes(video.read_bytes().replace(b'MJPG', b'H264'))
    with pytest.raises(VprError, match='codec, H264'):
        chosen(video)


@pytest.mark.parametrize(('quarters', 'cos', 'sin'), [(1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_videos_rotation_tag(quarters, cos, sin, tmp_path, images):
    video = write_video(
        tmp_path / 'a.mp4', [np.rot90(each, quarters) for each in images[:3]], codec='mp4v'
    )
    data = bytearray(video.read_bytes())
    at = data.rindex(b'tkhd') + 44
    data[at : at + 20] = struct.pack('>5i', cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    video.write_bytes(data)
    assert cv2.absdiff(chosen(video)[1][0].view(), view_of(images[0])).mean() < 4


@pytest.mark.parametrize('suffix', ['.webp', '.png', '.jpg'])
@pytest.mark.parametrize('orientation', range(1, 9))
def test_an_images_rotation_tag(orientation, suffix, tmp_path, images):
    tags, file = Image.Exif(), tmp_path / f'a{suffix}'
    tags[274] = orientation
    Image.fromarray(images[0]).save(file, exif=tags.tobytes())
    shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert cv2.absdiff(read_image(file), shown[..., ::-1]).mean() < 1


@pytest.mark.parametrize(
    'names',
    [
        '7 7.05 7.1 7.15 9.9 10.0',
        '-10.5 -2 -0.25 0.0 0.5 3',
        't_-1.5 t_-0.5 t_0.5',
        'img-1 img-2 img-10',
        '7.9 7.10 7.11 8.1',
        '5.66000000 5.133000000 5.999000000',
        '2024-01-09_23.59.59 2024-01-10_00.00.01',
    ],
)
def test_order_of_files(names, tmp_path):
    for name in names.split():
        (tmp_path / f'{name}.png').touch()
    assert [file.stem for file in visible_files(tmp_path, ('.png',))] == names.split()


@pytest.mark.parametrize(('name', 'kind'), [('{}.png', 'u2'), ('{}_Depth.png', 'u1')])
def test_depth_beside_colour_is_left_out_and_said(name, kind, tmp_path, images):
    folder = write_folder(tmp_path / 'f', images[:3], '{}.jpg')
    for index in range(3):
        cv2.imwrite(str(folder / name.format(index)), grey(images[9]).astype(kind))
    done = run('train', folder)
    assert 'Places   3,' in done.stdout and 'left out 3 depth images' in done.stderr


def test_heic_is_refused_unless_it_was_converted(tmp_path, images):
    folder = write_folder(tmp_path / 'f', images[:2], '{}.jpg')
    (folder / '1.HEIC').touch()
    assert len(chosen(folder)[1]) == 2
    (folder / '2.HEIC').touch()
    with pytest.raises(VprError, match='1 HEIC images'):
        chosen(folder)


@pytest.mark.parametrize(
    ('encoding', 'convert'),
    [
        ('mono16', lambda pixels: 29_000 + 2.0 * pixels),
        ('mono16', lambda pixels: 7_000 + 0.5 * pixels),
        ('16UC1', lambda pixels: cv2.circle(2.0 * pixels, (70, 50), 8, 65535, cv2.FILLED)),
    ],
)
def test_thermal_and_infrared(encoding, convert, tmp_path, images, folder_map):
    frames = [raw_image(i, convert(grey(images[i])).astype('u2'), encoding) for i in range(10)]
    bag = write_bag(tmp_path / 'b', [('/depth_cam/ir/image', i, f) for i, f in enumerate(frames)])
    localizer = Localizer.load(folder_map, single_frame=True)
    found = [localizer.localize(place.view()) for place in chosen(bag, every_frame=True)[1]]
    assert [(match.place, match.accepted) for match in found] == [(i, True) for i in range(10)]


def test_only_real_cameras_count(tmp_path, images):
    deep = grey(images[0]).astype('u2')
    others = {
        f'{CAMERA}/zstd': message('sensor_msgs/CompressedImage', header(1), '', np.ones(9, 'u1')),
        '/device_0/sensor_0/Depth_0/image/data': raw_image(1, deep, 'mono16'),
        '/camera/ir/image_raw': raw_image(1, deep, '16UC1'),
        '/unnamed': raw_image(1, deep, '16UC1'),
        CAMERA: raw_image(1, images[0]),
    }
    bag = write_bag(tmp_path / 'b', [(topic, 1, content) for topic, content in others.items()])
    assert [chosen(bag, topic=each)[0].topic for each in (None, 'unnamed')] == [CAMERA, '/unnamed']


def write_mcap(path, profile, channels, **options):
    """Each channel is a topic, an encoding, a type and its messages' bytes."""
    with path.open('wb') as file:
        writer = Writer(file, **options)
        writer.start(profile)
        for topic, encoding, kind, contents in channels:
            number = writer.register_channel(
                topic, encoding, writer.register_schema(kind, 'x', b'\xff')
            )
            for second, data in enumerate(contents, 1):
                writer.add_message(number, second * 10**9, bytes(data), 0)
        writer.finish()
    return path


@pytest.mark.parametrize('options', [{}, {'use_chunking': False}, {'use_statistics': False}])
def test_mcap_with_foreign_channels_and_short_names(options, tmp_path, images):
    frames = [
        TYPES.serialize_cdr(raw_image(1, each), 'sensor_msgs/msg/Image') for each in images[:3]
    ]
    channels = [
        ('/note', 'json', 'sensor_msgs/msg/Image', [b'{}']),
        ('/boxes', 'protobuf', 'foxglove.ImageAnnotations', [b'']),
        (CAMERA, 'cdr', 'sensor_msgs/Image', frames),
    ]
    assert (
        len(chosen(write_mcap(tmp_path / 'a.mcap', '', channels, **options), every_frame=True)[1])
        == 3
    )


def test_ros1_mcap_with_the_oldest_tf_type(tmp_path, images):
    def as_ros1(content):
        return TYPES.cdr_to_ros1(
            TYPES.serialize_cdr(content, content.__msgtype__), content.__msgtype__
        )

    seconds = 1, 2, 3
    channels = [
        (CAMERA, 'ros1', 'sensor_msgs/Image', [as_ros1(raw_image(t, images[t])) for t in seconds]),
        (
            '/tf',
            'ros1',
            'tf/tfMessage',
            [as_ros1(transform(t, '/map', '/base_link', t, 0, 0)) for t in seconds],
        ),
    ]
    places = chosen(write_mcap(tmp_path / 'a.mcap', 'ros1', channels))[1]
    assert [place.pose[0] for place in places] == [1, 2, 3]


@pytest.mark.parametrize('storage', ['mcap', 'sqlite3'])
def test_a_bag_written_in_no_order_is_read_by_time(storage, tmp_path, images):
    order = np.random.default_rng(0).permutation(60).tolist()
    bag = write_bag(
        tmp_path / 'b', [(CAMERA, i, raw_image(i, images[i])) for i in order], storage=storage
    )
    assert [place.stamp for place in chosen(bag, every_frame=True)[1]] == list(range(60))


@pytest.mark.parametrize(('storage', 'suffix'), [('mcap', 'mcap'), ('sqlite3', 'db3')])
def test_an_empty_last_part_is_left_out_and_said(storage, suffix, tmp_path, images):
    bag = write_bag(tmp_path / 'b', [(CAMERA, 1, raw_image(1, images[0]))], storage=storage)
    (bag / f'b_1.{suffix}').touch()
    assert f'b_1.{suffix} is empty' in run('train', bag).stderr


def test_an_old_rosbags_is_named(noon_bag, monkeypatch):
    monkeypatch.setattr(opening, '_OLDEST_ROSBAGS', '0.100.0')
    with pytest.raises(VprError, match=r'pip install "rosbags>=0\.100\.0"'):
        chosen(noon_bag)


def open_road(images):
    road = np.tile(np.linspace(220, 140, 180, dtype='u1')[:, None, None], (1, 320, 3))
    road[110:] = 85
    for x in -80, 70, 250, 400:
        cv2.line(road, (160, 110), (x, 180), (235, 235, 235), 3)
    verges = [cv2.resize(image[50:140], (320, 45)) // 2 + 50 for image in images]
    return [np.vstack([road[:65], verge, road[110:]]) for verge in verges]


def test_a_bridge_at_the_start_does_not_hide_that_a_road_is_open(noon):
    frames = open_road([shot.image for shot in noon])
    for frame in frames[:12]:
        frame[10:40, 150:] = 60
    assert variety([Glimpse(view_of(frame)) for frame in frames]).max() < 0.2


def test_an_open_road_is_mapped_and_told_from_another(tmp_path, noon, elsewhere):
    frames = open_road([shot.image for shot in noon])
    run(
        'train',
        write_video(tmp_path / 'a.avi', frames[::2] + frames[-1:]),
        '-o',
        tmp_path / 'm.onnx',
    )
    localizer = Localizer.load(tmp_path / 'm.onnx')
    assert len(localizer.map.site) >= 40
    matches = [localizer.localize(frame) for frame in frames[1::2]]
    accepted = [
        (i, localizer.map.site.place(m.place).frame) for i, m in enumerate(matches) if m.accepted
    ]
    assert len(accepted) >= 0.8 * len(matches)
    assert max(abs(frame - taught) for frame, taught in accepted) <= 5
    localizer.reset()
    assert not any(localizer.localize(frame).accepted for frame in open_road(elsewhere))
