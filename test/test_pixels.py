import os
import struct
import zlib

import cv2
import numpy as np
import pytest

from region_drosonet_ros import Localizer
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.errors import FrameError, NotACameraError
from region_drosonet_ros.recordings.pixels import decode_message
from tools.bag_writer import header, jpeg_image, message, raw_image

MOSAICS = ('rggb', 'bggr', 'gbrg', 'grbg')
DEEP = ('mono', 'rgb', 'bgr', 'rgba', 'bgra', *(f'bayer_{order}' for order in MOSAICS))
YUV = ('yuv422', 'uyvy', 'yuv422_yuy2', 'yuyv', 'nv12', 'nv21')
ENCODINGS = (*(f'{name}{bits}' for name in DEEP for bits in (8, 16)), '8UC1', '8UC3', *YUV)


def samples(bgr, encoding):
    """Laid out as sensor_msgs/image_encodings.hpp describes."""
    planes = dict(zip('bgr', cv2.split(bgr), strict=True), a=np.full(bgr.shape[:2], 255, np.uint8))
    grey, name = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), encoding
    if encoding not in YUV:
        name = {'8UC1': 'mono', '8UC3': 'bgr'}.get(encoding, encoding.rstrip('168'))
    chroma = 255 - grey
    if name == 'mono':
        return grey
    if name.startswith('bayer'):
        for index, colour in enumerate(name[-4:]):
            cells = np.s_[index // 2 :: 2, index % 2 :: 2]
            grey[cells] = planes[colour][cells]
        return grey
    if name in ('nv12', 'nv21'):
        return np.vstack([grey, chroma[::2]])
    if name in YUV:
        return np.dstack([chroma, grey] if name in ('yuv422', 'uyvy') else [grey, chroma])
    return np.dstack([planes[colour] for colour in name])


def encode(bgr, encoding, padding=0, big_endian=False, bits=16):
    values = samples(bgr, encoding)
    if encoding.endswith('16'):
        values = (values.astype(np.uint16) << (bits - 8)).astype('>u2' if big_endian else '<u2')
    rows = values.reshape(len(values), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=201)
    layout = (*bgr.shape[:2], encoding, int(big_endian), rows.shape[1])
    return message('sensor_msgs/Image', header(1), *layout, rows.ravel())


def compressed(kind, data):
    return message('sensor_msgs/CompressedImage', header(1), kind, np.frombuffer(data, np.uint8))


def difference(image_message, bgr):
    return np.abs(decode_message(image_message).view.astype(int) - view_of(bgr)).mean()


@pytest.mark.parametrize('encoding', ENCODINGS)
def test_every_layout_gives_the_same_view(encoding):
    random = np.random.default_rng(zlib.crc32(encoding.encode()))
    for largest in 60, 300, 300, 900:
        width, height = 2 * random.integers(largest * 2 // 3, largest, 2)
        # Vivid colours, so that any mix-up of channels shows.
        bgr = cv2.resize(random.integers(0, 2, (4, 4, 3), np.uint8) * 255, (width, height))
        padding, big_endian = int(random.integers(0, 8)), bool(random.integers(2))
        assert difference(encode(bgr, encoding, padding, big_endian), bgr) < 1.5


def test_every_encoding_gives_the_same_place(folder_map, images):
    localizer = Localizer.load(folder_map, single_frame=True)
    for encoding in ENCODINGS:
        match = localizer.localize(decode_message(encode(images[31], encoding)).view)
        assert (match.place, match.accepted) == (31, True), encoding


@pytest.mark.parametrize('encoding', [e for e in ENCODINGS if e[0] in 'mrb' and e[-1] == '8'])
def test_views_agree_with_cv_bridge(encoding):
    bridge = pytest.importorskip('cv_bridge').CvBridge()
    if encoding == 'bayer_grbg8' and 'ROS_DISTRO' not in os.environ:
        pytest.skip("PyPI's cv-bridge lacks this conversion")
    frame = encode(cv2.resize(np.eye(3, dtype=np.uint8)[None] * 255, (320, 240)), encoding)
    assert difference(frame, bridge.imgmsg_to_cv2(frame, 'bgr8')) < 1


@pytest.mark.parametrize('bits', [10, 12, 14])
def test_fewer_bits_in_mono16_are_not_dark(bits, images):
    assert difference(encode(images[0], 'mono16', bits=bits), images[0]) < 1


def test_nv21_whose_step_counts_the_colour_plane(images):
    frame = encode(images[0], 'nv21')
    frame.step = frame.width * 3 // 2
    assert difference(frame, images[0]) == 0


@pytest.mark.parametrize('size', [(320, 240), (640, 480), (1920, 1080)])
@pytest.mark.parametrize(
    ('kind', 'suffix'),
    [
        *((kind, '.jpg') for kind in ('jpeg', 'jpg', '', 'rgb8; jpeg compressed bgr8', 'mjpeg')),
        *((kind, '.png') for kind in ('png', 'bgr8; png compressed bgr8', 'jpeg')),
    ],
)
def test_compressed_formats(kind, suffix, size, images):
    bgr = cv2.resize(images[0], size)
    frame = compressed(kind, cv2.imencode(suffix, bgr)[1].tobytes())
    assert difference(frame, bgr) < 2
    assert decode_message(frame)[1:] == size


def test_twelve_bit_png(images):
    deep = cv2.cvtColor(images[0], cv2.COLOR_BGR2GRAY).astype(np.uint16) << 4
    frame = compressed('mono16; png compressed', cv2.imencode('.png', deep)[1].tobytes())
    assert difference(frame, images[0]) < 1


@pytest.mark.parametrize(
    ('frame', 'cause'),
    [
        (raw_image(1, np.ones((4, 4), np.uint16), '16UC1'), 'depth'),
        (compressed('zstd', b'x'), 'zstd'),
        (raw_image(1, np.ones((4, 4), np.float32), '32FC1'), 'depth'),
        (compressed('16UC1; compressedDepth png', b'x'), 'depth'),
        (compressed('h264', b'x'), 'H.264'),
    ],
)
def test_depth_and_video_are_named(frame, cause):
    with pytest.raises(NotACameraError, match=cause):
        decode_message(frame, '/d435/Depth_0/image')


@pytest.mark.parametrize('side', [9_000, 12_000, 60_000])
def test_small_png_that_declares_a_huge_size_is_refused(side):
    png = bytearray(cv2.imencode('.png', np.zeros((8, 8), np.uint8))[1])
    png[16:24] = struct.pack('>II', side, side)
    png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
    with pytest.raises(FrameError, match='limit'):
        decode_message(compressed('png', bytes(png)))


def test_8k_is_within_the_limit(images):
    frame = raw_image(1, cv2.resize(samples(images[0], 'mono8'), (8192, 4320)), 'mono8')
    assert difference(frame, images[0]) < 2


def test_jpeg_cut_short_is_refused(images):
    frame = jpeg_image(1, images[0])
    frame.data = frame.data[: len(frame.data) // 2]
    with pytest.raises(FrameError, match='cut short'):
        decode_message(frame)


def test_any_frame_gives_a_view_or_a_frame_error(images):
    random, outcomes = np.random.default_rng(0), set()
    files = [cv2.imencode(suffix, images[0][:40, :40])[1] for suffix in ('.jpg', '.png')]
    for _ in range(1500):
        if random.integers(3):
            height, width, step = random.integers(0, (5, 5, 24)).tolist()
            length = int(height * step * random.choice([0.5, 1, 1, 1.5]))
            layout = (height, width, str(random.choice([*ENCODINGS, 'unheard_of'])), 0, step)
            frame = message('sensor_msgs/Image', header(1), *layout, np.ones(length, np.uint8))
        else:
            data = files[random.integers(2)].copy()
            data[random.integers(0, 700, 3)] = random.integers(0, 256, 3)
            frame = compressed('jpeg', data[: random.integers(2 * len(data))].tobytes())
        try:
            view = decode_message(frame).view
            outcomes.add((view.shape, view.dtype.name))
        except FrameError:
            outcomes.add('refused')
    assert outcomes == {((128, 256), 'uint8'), 'refused'}
