"""The camera model, teaching landmarks, and the pose that they measure."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import DUSK, NOON, run
from helpers import rows_of

from region_drosonet_ros import Localizer
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import FORWARD, Lens
from region_drosonet_ros.maps.map_file import load_map, save_map
from region_drosonet_ros.recordings.bag_camera import lens_of
from region_drosonet_ros.teaching.teacher import Reading
from tools.bag_writer import START, calibration, camera_info, drive_entries, mounting
from tools.rendered_route import Pass, Route, Warehouse, wheel_odometry
from tools.trials import drive, precision, teach

RATIONAL = 0.4, -0.05, 0.002, -0.001, 0.004, 0.7, 0.03, 0.001
PLUMB_BOB, FISHEYE = (-0.3, 0.09, 0.001, -0.002, -0.01), (-0.03, 0.01, -0.002, 0.0)
LENSES = [('plumb_bob', PLUMB_BOB), ('rational_polynomial', RATIONAL), ('equidistant', FISHEYE)]


def recorded(shots, known=()):
    return [*known, *drive_entries(shots, poses='map')]


def assert_measured(route_map, shots, metres=0.05, degrees=0.5):
    result = precision(drive(Localizer(route_map), shots))
    assert result.verified >= 0.9, result
    assert result.metres <= metres, result
    assert result.degrees <= degrees, result
    assert (result.covered >= 0.95, result.sigma <= 3 * metres, result.wrong) == (True, True, 0)


def from_base(shots, mount):
    """The same images, by a camera that stands at `mount` on the robot."""
    base = (rigid.planar(*shot[1:4]) @ np.linalg.inv(mount) for shot in shots)
    return [
        type(s)(s.time, *rigid.to_planar(at), s.image) for s, at in zip(shots, base, strict=True)
    ]


@pytest.mark.parametrize('seed', range(10))
def test_poses_and_matrices_convert_both_ways(seed):
    random = np.random.default_rng(seed)
    axis = random.normal(size=3)
    angle = math.pi if seed < 3 else random.uniform(0, math.pi)
    motion = rigid.from_twist((*random.normal(size=3), *(angle * axis / np.linalg.norm(axis))))
    assert rigid.from_pose(rigid.to_pose(motion)) == pytest.approx(motion, abs=1e-9)


@pytest.mark.parametrize(('model', 'distortion'), LENSES)
def test_lens_agrees_with_opencv_at_any_resolution(model, distortion):
    info = camera_info(0, (1280, 960), 700, model, distortion)
    lens = lens_of(info, (320, 240), rectified=False)
    points = np.random.default_rng(0).uniform((-0.8, -0.6, 1), (0.8, 0.6, 1), (1, 50, 3))
    project = cv2.fisheye.projectPoints if model == 'equidistant' else cv2.projectPoints
    full, _ = project(points, np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d)
    pixels = (full.reshape(-1, 2) + 0.5) * (256 / 1280, 128 / 960) - 0.5
    assert lens.project(points[0]) == pytest.approx(pixels, abs=1e-6)
    rays = lens.rays(pixels)
    assert rays / rays[:, 2:] == pytest.approx(points[0], abs=1e-5)


def test_rectified_cropped_and_uncalibrated_cameras():
    info = camera_info(0, (640, 480), 400, 'plumb_bob', PLUMB_BOB)
    info.p[[0, 5]] = 320
    assert lens_of(info, (640, 480), rectified=True) == Lens.of_image(
        640, 480, (320, 320), (320, 239.5)
    )
    info.roi.x_offset, info.roi.width, info.roi.height = 100, 320, 480
    assert lens_of(info, (320, 480), rectified=True) == Lens.of_image(
        320, 480, (320, 320), (220, 239.5)
    )
    info.k[:] = info.p[:] = 0
    assert lens_of(info, (640, 480), rectified=False) is None


def test_pose_at_dusk_survives_the_file_and_is_what_localize_prints(global_map, dusk, dusk_bag):
    assert_measured(load_map(global_map), dusk)
    answers = drive(Localizer.load(global_map), dusk)
    for row, (match, *_) in zip(
        rows_of(run('localize', global_map, dusk_bag).stdout), answers, strict=True
    ):
        assert (row['verified'], match.frame_id) == ('true', 'map')
        assert (float(row['x']), float(row['y'])) == pytest.approx(match.pose[:2], abs=1e-3)
    assert 'landmarks at 80 of 80 places' in run('info', global_map).stdout


def test_wide_fisheye(tmp_path):
    route, focal = Route(20, seed=2), 146
    info = camera_info(START, (320, 240), focal, 'equidistant', FISHEYE)
    pixels = np.mgrid[:320, :240].T.astype(float)
    plane = cv2.fisheye.undistortPoints(pixels.reshape(1, -1, 2), info.k.reshape(3, 3), info.d)
    source = 800 / 2 / math.tan(math.radians(75))
    warp = (plane.reshape(240, 320, 2) * source * 2 + (800, 599.5)).astype(np.float32)

    def seen(trip):
        wide = replace(
            trip, rate=2 * trip.speed, size=(1600, 1200), field_of_view=math.radians(150)
        )
        blurred = (shot._replace(image=cv2.blur(shot.image, (3, 3))) for shot in route.drive(wide))
        return [shot._replace(image=cv2.remap(shot.image, warp, None, 1)) for shot in blurred]

    known = [mounting(), ('/camera/camera_info', START, info)]
    save_map(teach(recorded(seen(NOON), known), reading=Reading(spacing=0.45)), tmp_path / 'm')
    route_map = load_map(tmp_path / 'm')
    assert math.degrees(route_map.site.lens.field_of_view) == pytest.approx(130, abs=2)
    assert_measured(route_map, seen(DUSK))


@pytest.mark.parametrize('given', ['optical frame', 'body frame', 'nothing'])
@pytest.mark.parametrize('mount', [(0.4, 0.1, 0.2), (-0.3, 0, math.pi)])
def test_pose_is_the_bases_wherever_the_camera_is(given, mount, noon, dusk):
    mount = rigid.planar(*mount)
    known = {
        'optical frame': calibration(mount=mount @ FORWARD),
        'body frame': calibration(mount=mount),
    }
    route_map = teach(recorded(from_base(noon[:80], mount), known.get(given, ())))
    assert_measured(route_map, from_base(dusk[:55], mount))


def test_noisy_teach_poses_widen_the_covariance(noon, dusk):
    noise = np.random.default_rng(0).normal(0, (0.04, 0.04, 0.015), (80, 3))
    shots = [
        s._replace(x=s.x + x, y=s.y + y, yaw=s.yaw + a)
        for s, (x, y, a) in zip(noon, noise, strict=False)
    ]
    assert_measured(teach(recorded(shots, calibration())), dusk[:55], metres=0.09, degrees=1)


@pytest.mark.parametrize('fault', ['lens', 'mount', 'mirrored poses', 'late poses'])
def test_contradictions_give_no_landmarks_and_name_the_cause(fault, noon):
    shots, known, cause = noon[:100], calibration(), 'poses'
    if fault == 'lens':
        known, cause = calibration(replace(NOON, field_of_view=math.radians(65))), 'CameraInfo'
    elif fault == 'mount':
        known, cause = calibration(mount=rigid.planar(0, 0, math.pi) @ FORWARD), '/tf_static'
    elif fault == 'mirrored poses':
        shots = [shot._replace(y=-shot.y, yaw=-shot.yaw) for shot in shots]
    else:
        shots = [
            shot._replace(image=later.image) for shot, later in zip(shots, noon[8:], strict=False)
        ]
    site = teach(recorded(shots, known)).site
    assert cause in site.routes[0].why_no_landmarks
    assert not any(len(place.landmarks) for place in site.places)


def test_a_straight_route_needs_the_field_of_view():
    world, aisle = Warehouse(3), ((0, 0), (12, 0))
    entries = recorded(world.drive(aisle, NOON))
    assert '--fov' in teach(entries).site.routes[0].why_no_landmarks
    route_map = teach(entries, reading=Reading(field_of_view=math.radians(80)))
    assert_measured(route_map, world.drive(aisle, replace(NOON, sideways=0.3)))


def test_a_hood_gives_no_landmarks(noon):
    hood = Warehouse().look(5, 0, math.pi / 2, NOON)[:60]
    shots = [shot._replace(image=np.vstack([shot.image[:180], hood])) for shot in noon[:80]]
    rows = np.concatenate(
        [p.landmarks[:, 1] for p in teach(recorded(shots, calibration())).site.places]
    )
    assert len(rows) > 2000
    assert rows.max() < 96


def test_a_moved_object_gives_no_pose_and_one_in_the_way_costs_none(global_map, noon, elsewhere):
    def with_middle_of(image, other):
        return np.hstack([image[:, :85], other[:, 85:235], image[:, 235:]])

    localizer = Localizer.load(global_map)
    moved = (
        s._replace(image=with_middle_of(e, s.image))
        for s, e in zip(noon[:40], elsewhere, strict=False)
    )
    assert not any(answer.match.verified for answer in drive(localizer, moved))
    hidden = [
        s._replace(image=s.image * (np.arange(320) < 220).astype('u1')[:, None]) for s in noon[3:40]
    ]
    assert precision(drive(localizer, noon[:3] + hidden)).verified > 0.9


def test_every_frame_of_a_slow_robot_shares_landmarks(route):
    taught = itertools.islice(route.drive(replace(NOON, rate=30)), 150)
    route_map = teach(recorded(taught, calibration()), reading=Reading(every_frame=True))
    assert sum(len(place.landmarks) > 0 for place in route_map.site.places) < 75
    assert_measured(route_map, itertools.islice(route.drive(replace(DUSK, rate=10)), 35))


def test_a_map_of_three_places_verifies(noon, dusk):
    assert_measured(teach(recorded(noon[:7], calibration())), dusk[:4])


def test_another_aspect_ratio_is_never_verified(global_map, noon):
    answers = drive(
        Localizer.load(global_map), (s._replace(image=s.image[10:-10]) for s in noon[:30])
    )
    assert any(answer.match.accepted for answer in answers)
    assert not any(answer.match.verified for answer in answers)


@pytest.fixture(scope='module')
def warehouse():
    world = Warehouse(1)
    return world, Localizer(teach(recorded(world.drive(world.TOUR, NOON), calibration())))


def test_a_standing_robot_finds_its_turn_and_pose(warehouse):
    (world, localizer), random = warehouse, np.random.default_rng(0)
    starts = random.uniform((1, -0.5, -0.5), (15, 0.5, 0.5), (20, 3))
    last = [drive(localizer, [world.shot(i / 10, *at) for i in range(10)])[-1] for at in starts]
    result = precision(last)
    assert (result.verified >= 0.85, result.metres < 0.05, result.wrong) == (True, True, 0)


def test_identical_racks_give_no_wrong_pose(warehouse):
    world, localizer = warehouse
    trip = replace(NOON, rate=2, sideways=0.2)
    untaught = (
        world.drive(world.TOUR[::-1], trip),
        Warehouse(1, world.AISLES).drive(world.TOUR, trip),
    )
    assert not any(answer.is_wrong for shots in untaught for answer in drive(localizer, shots))


def test_a_carried_pose_ends_with_the_frame_after_a_kidnap(global_map, dusk, elsewhere):
    """Whichever of the frames without a vote the kidnap falls on."""
    localizer = Localizer.load(global_map)
    for length in range(10, 18):
        localizer.reset()
        matches = [localizer.localize(shot.image) for shot in dusk[:length]]
        assert all(match.verified for match in matches[2:])
        assert not localizer.localize(elsewhere[length]).accepted


def test_odometry_carries_the_pose_through_the_dark(global_map, noon):
    """The view's sides are then hidden, which is too much for a pose that continues no track."""
    lit = (abs(np.arange(320) - 160) < 100).astype('u1')[:, None]
    shots = [
        shot._replace(image=shot.image * (1 if index < 10 else 0 if index < 26 else lit))
        for index, shot in enumerate(noon[:27])
    ]
    localizer = Localizer.load(global_map)
    assert not drive(localizer, shots)[-1].match.verified
    last = drive(localizer, shots, wheel_odometry(shots))[-1]
    assert (last.match.verified, last.metres < 0.05) == (True, True)


def test_a_verified_offset_is_that_of_the_views(global_map, route):
    for heading in -0.15, 0.1:
        image = route.image(10, Pass(heading=heading))
        match, unverified = (Localizer.load(global_map).localize(i) for i in (image, image[8:-8]))
        assert (match.verified, unverified.verified) == (True, False)
        assert match.offset == pytest.approx(unverified.offset, abs=0.02)
        assert match.offset == pytest.approx(
            math.tan(heading) / 2 / math.tan(math.radians(40)), abs=0.01
        )
