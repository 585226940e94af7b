import shutil
import sqlite3

import cv2
import numpy as np
import pytest
from conftest import run, write_folder
from helpers import chosen, write_video
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.maps.places import compress
from tools.bag_writer import CAMERA, TYPES, jpeg_image, raw_image, write_bag
from tools.rendered_route import Pass


def entries(images, topic=CAMERA, make=raw_image, start=10):
    return [(topic, start + i, make(start + i, image)) for i, image in enumerate(images)]


def assert_holds(path, images, **options):
    _, places = chosen(path, every_frame=True, **options)
    assert [place.jpeg for place in places] == [compress(view_of(image)) for image in images]


def storage_file(bag):
    return next(file for file in bag.iterdir() if file.name != 'metadata.yaml')


@pytest.mark.parametrize('compression', [None, 'file', 'message'])
@pytest.mark.parametrize('storage', ['sqlite3', 'mcap'])
def test_bag_as_folder_as_file_and_without_metadata(storage, compression, tmp_path, images):
    bag = write_bag(tmp_path / 'b', entries(images[:4]), storage=storage, compression=compression)
    bag = bag.rename(tmp_path / 'été #2, 50%?')
    assert_holds(bag, images[:4])
    assert_holds(storage_file(bag), images[:4])
    (bag / 'metadata.yaml').unlink()
    assert_holds(bag, images[:4])


def test_split_bag_is_read_in_numeric_order(tmp_path, images):
    (tmp_path / 'split').mkdir()
    for part in range(12):
        bag = write_bag(tmp_path / str(part), entries([images[part]], start=part))
        shutil.copy(storage_file(bag), tmp_path / 'split' / f'split_{part}.mcap')
    assert_holds(tmp_path / 'split', images[:12])


def test_missing_part_of_a_split_bag_is_named(tmp_path, images):
    bag = write_bag(tmp_path / 'b', entries(images[:2]))
    storage_file(bag).rename(bag / 'b_1.mcap')
    with pytest.raises(VprError, match=r'lacks b\.mcap'):
        chosen(bag)


def test_bag_without_type_definitions(tmp_path, images):
    bag = write_bag(tmp_path / 'b', entries(images[:3]), storage='sqlite3')
    database = sqlite3.connect(storage_file(bag))
    database.executescript(
        'DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata;'
        'ALTER TABLE topics DROP COLUMN type_description_hash;'
    )
    database.close()
    assert_holds(bag, images[:3])


def test_unrelated_custom_types_are_ignored(tmp_path, images):
    with rosbag2.Writer(tmp_path / 'b', version=9) as writer:
        custom = writer.add_connection('/x', 'odd/msg/Odd', msgdef='not valid!', rihs01='RIHS01_0')
        camera = writer.add_connection(CAMERA, 'sensor_msgs/msg/Image', typestore=TYPES)
        writer.write(custom, 1, b'????')
        writer.write(camera, 2, TYPES.serialize_cdr(raw_image(1, images[0]), camera.msgtype))
    assert_holds(tmp_path / 'b', images[:1])


def test_ros1_bag_with_tf(tmp_path, images):
    store = get_typestore(Stores.ROS1_NOETIC)
    tf_type = 'tf2_msgs/msg/TFMessage'
    store.register(get_types_from_msg('geometry_msgs/TransformStamped[] transforms', tf_type))

    def make(kind, *fields):
        return store.types[kind.replace('/', '/msg/')](*fields)

    with rosbag1.Writer(tmp_path / 'old.bag') as writer:
        camera = writer.add_connection('camera', 'sensor_msgs/msg/Image', typestore=store)
        tf = writer.add_connection('/tf', tf_type, typestore=store)
        for second, image in enumerate(images[:3], 1):
            header = make('std_msgs/Header', 0, make('builtin_interfaces/Time', second, 0), '/map')
            shift = make('geometry_msgs/Vector3', float(second), 0, 0)
            move = make(
                'geometry_msgs/Transform', shift, make('geometry_msgs/Quaternion', 0, 0, 0, 1)
            )
            link = make('geometry_msgs/TransformStamped', header, 'base_link', move)
            frame = make('sensor_msgs/Image', header, 240, 320, 'bgr8', 0, 960, image.ravel())
            for connection, content in (camera, frame), (tf, make('tf2_msgs/TFMessage', [link])):
                data = store.serialize_ros1(content, connection.msgtype)
                writer.write(connection, second * 10**9, data)
    assert_holds(tmp_path / 'old.bag', images[:3], topic='/camera')
    assert [place.pose[0] for place in chosen(tmp_path / 'old.bag')[1]] == [1, 2, 3]


@pytest.mark.parametrize(('storage', 'repair'), [('mcap', 'mcap recover'), ('sqlite3', '.recover')])
def test_truncated_bag_gets_the_repair_command(storage, repair, tmp_path, images):
    file = storage_file(write_bag(tmp_path / 'b', entries(images[:8]), storage=storage))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert repair in run('train', file.parent, ok=False).stderr


def test_video(tmp_path, images):
    write_video(tmp_path / 'a.AVI', images[:4])
    _, places = chosen(tmp_path / 'a.AVI', every_frame=True)
    assert [place.stamp for place in places] == pytest.approx([0, 0.2, 0.4, 0.6])
    assert cv2.absdiff(places[2].view(), view_of(images[2])).mean() < 3


def test_folder_as_people_keep_it(tmp_path, images):
    folder = write_folder(tmp_path / 'mes photos d’été', images[:12], 'img {}.png')  # noqa: RUF001
    (folder / 'img 3.png').rename(folder / 'IMG 3.PNG')
    for stray in 'notes.txt', '.DS_Store', '._img 1.png', 'Thumbs.db':
        (folder / stray).write_text('not an image')
    (folder / 'old.png').mkdir()
    assert_holds(folder, images[:12])


def test_bad_file_in_a_folder_is_named(tmp_path, images):
    folder = write_folder(tmp_path / 'f', images[:3])
    (folder / '1.png').write_bytes(b'')
    assert '1.png' in run('train', folder, ok=False).stderr


def test_bad_frames_in_a_bag_are_skipped_and_counted(tmp_path, images):
    frames = entries(images[:6], make=jpeg_image)
    for _, _, frame in frames[0], frames[3]:
        frame.data = frame.data[:100]
    route, places = chosen(write_bag(tmp_path / 'b', frames), every_frame=True)
    assert (route.undecodable, [place.frame for place in places]) == (2, [1, 2, 4, 5])


def test_depth_and_compressed_twin_leave_one_camera(tmp_path, images):
    depth = [('/camera/depth', 1, raw_image(1, np.ones((8, 8), np.uint16), '16UC1'))]
    depth += [('/other/depth/image', 1, raw_image(1, np.ones((8, 8), np.uint16), 'mono16'))]
    twin = entries(images[:2], f'{CAMERA}/compressed', jpeg_image)
    bag = write_bag(tmp_path / 'b', depth + entries(images[:2]) + twin)
    assert chosen(bag)[0].topic == CAMERA
    with pytest.raises(VprError, match='is depth'):
        chosen(bag, topic='camera/depth')


def test_several_cameras_are_listed(tmp_path, images):
    bag = write_bag(tmp_path / 'b', entries(images[:2], '/front') + entries(images[5:8], '/back'))
    message = run('train', bag, ok=False).stderr
    assert '--topic /front  # 2 frames' in message
    assert '--topic /back  # 3 frames' in message
    assert_holds(bag, images[5:8], topic='back')


def test_places_by_appearance_ignore_the_rate_standing_and_blanks(tmp_path, route):
    drive = [route.image(metres, Pass()) for metres in np.arange(0, 5, 1 / 30)]
    standing = [route.image(5 + jitter / 1000, Pass()) for jitter in range(2)] * 30
    blank = [np.zeros_like(drive[0]), np.full_like(drive[0], 255)]
    summary, places = chosen(write_bag(tmp_path / 'b', entries(blank + drive + standing)))
    assert summary.blank == 2
    assert 8 <= len(places) <= 30
    assert sum(place.frame >= 152 for place in places) <= 1


def test_too_many_places_are_refused(folder):
    with pytest.raises(VprError, match='limit'):
        chosen(folder, room=10)


@pytest.mark.parametrize(
    ('name', 'topic', 'expected'),
    [
        ('ctu_raw', 'spot/camera/hand_color/image', 1),
        ('roboto_tiny_svo', None, 10),
        ('ubiquity_aruco_images', None, 1),
        ('roboto_tiny', None, 'several cameras'),
        ('ctu_compressed_depth', None, 'is depth'),
        ('lichtblick_json_mcap', None, 'not a ROS bag'),
        ('rosbagsrs_placeholder_db3', '/test/sensor_msgs/image', 'can be decoded'),
        ('rosbagsrs_placeholder_mcap', '/test/sensor_msgs/compressed_image', 'can be decoded'),
    ],
)
def test_other_peoples_bags(name, topic, expected, datasets):
    if isinstance(expected, str):
        with pytest.raises(VprError, match=expected):
            chosen(datasets / 'bags' / name, topic=topic)
    else:
        assert len(chosen(datasets / 'bags' / name, topic=topic, every_frame=True)[1]) == expected
