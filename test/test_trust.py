"""Accepted means right, and refusing everything is no way to get there."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import DUSK, NOON
from helpers import map_of, route_of

from benchmarks.situations import folded, turned
from region_drosonet_ros import Localizer, VprError
from region_drosonet_ros.core.odometry import OdometryLog
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.localization.motion import STEPS
from region_drosonet_ros.maps.route_graph import RouteGraph
from tools.bag_writer import calibration, drive_entries
from tools.rendered_route import Route, Warehouse, wheel_odometry
from tools.trials import drive, teach


def accepted(localizer, images):
    localizer.reset()
    return np.array([localizer.localize(image).accepted for image in images])


def images_of(route, **changes):
    return [shot.image for shot in route.drive(replace(NOON, **changes))]


@pytest.fixture(params=['global_map', 'folder_map'])
def localizer(request):
    return Localizer.load(request.getfixturevalue(request.param))


def test_the_same_bends_with_other_walls(localizer):
    assert not accepted(
        localizer, images_of(Route(40, seed=5, paint=1), rate=3, sideways=0.2)
    ).any()


def test_facing_a_wall(localizer, route):
    for heading in 0.8, -1.1, 1.6:
        localizer.reset()
        matches = map(localizer.localize, images_of(route, rate=2, heading=heading))
        assert not any(m.accepted and abs(m.place - at) > 5 for at, m in enumerate(matches))


def test_landmarks_do_not_cost_the_night(global_map, noon):
    shots = [
        shot._replace(image=cv2.resize(folded(view_of(shot.image)), (320, 240))) for shot in noon
    ]
    answers = drive(Localizer.load(global_map), shots)
    assert np.mean([answer.match.accepted for answer in answers]) > 0.85
    assert not any(answer.is_wrong for answer in answers)


def test_one_object_carries_no_match(images, elsewhere):
    crate = Warehouse().look(5, 0, math.pi / 2, NOON)[60:220, 90:230]

    def with_crate(image):
        image = image.copy()
        image[60:220, 90:230] = crate
        return image

    taught = [
        with_crate(image) if 40 <= place < 43 else image for place, image in enumerate(images)
    ]
    assert not accepted(Localizer(map_of(route_of(taught))), map(with_crate, elsewhere)).any()


def test_a_burnt_in_clock_is_no_scene(images):
    def stamped(frames):
        return [
            cv2.putText(f.copy(), f'CAM 09:00:{s:02}', (4, 22), 0, 0.8, (255,) * 3, 2)
            for s, f in enumerate(frames)
        ]

    dark = list(np.random.default_rng(0).normal(12, 2, (15, 240, 320)).astype(np.uint8))
    flags = accepted(Localizer(map_of(route_of(stamped(images)))), stamped(images[20:35] + dark))
    assert (flags[5:15].all(), flags[15:].any()) == (True, False)


def test_identical_corridors_compete_until_the_way_in_decides():
    twin, others = Route(8, seed=20), [images_of(Route(8, seed), rate=2) for seed in (21, 22, 23)]
    first, second = (images_of(twin, rate=2, sideways=y) for y in (0.05, -0.05))
    localizer = Localizer(map_of(route_of(others[0] + first + others[1] + second + others[2])))
    for sideways in -0.4, 0, 0.4:
        assert not accepted(localizer, images_of(twin, rate=4, sideways=sideways)[:28]).any()
    localizer.reset()
    last = [localizer.localize(image) for image in others[1] + first[:10]][-1]
    assert (last.place, last.accepted) == (57, True)


def test_a_route_taught_twice_pools_and_the_answer_stays_on_one(route, noon):
    evening = list(route.drive(replace(NOON, dusk=True)))
    route_map = teach(
        *([*calibration(), *drive_entries(shots)] for shots in (noon[:100], evening[:100]))
    )
    matches = [
        a.match
        for a in drive(Localizer(route_map), list(route.drive(replace(NOON, sideways=0.3)))[:100])
    ]
    assert np.mean([match.accepted for match in matches]) > 0.95
    assert len({match.frame_id for match in matches if match.accepted}) == 1


def test_long_lookalikes_that_the_poses_put_apart_are_not_pooled(noon):
    beside = [shot._replace(y=shot.y + 30) for shot in noon[:100]]
    route_map = teach(
        *([*calibration(), *drive_entries(s, poses='map')] for s in (noon[:100], beside))
    )
    assert not accepted(Localizer(route_map), (shot.image for shot in noon[10:90])).any()


def test_belief_goes_round_a_loop_and_takes_a_junction():
    def moved(graph, spot):
        return graph.step(np.eye(graph.spots)[spot], 1.0 * (STEPS == 2), 0.1)

    chain = np.c_[np.arange(39), np.arange(1, 40)]
    assert moved(RouteGraph(np.zeros(40, bool), chain), 39).sum() == 0
    assert moved(RouteGraph(np.zeros(40, bool), np.r_[chain, [[39, 0]]]), 39)[1] == 1
    two = RouteGraph(np.zeros(40, bool), np.delete(chain, 19, 0), np.array([[10, 20], [20, 10]]))
    assert moved(two, 8)[[10, 20]] == pytest.approx([0.9, 0.1])
    assert moved(two, 19).sum() == 0


def test_a_fast_camera_is_accepted_near_the_start_of_a_route(folder_map, route):
    images = [route.image(along, DUSK) for along in np.arange(0, 6, 1 / 30)]
    assert accepted(Localizer.load(folder_map), images).mean() > 0.9


def test_routes_that_meet_are_joined_by_their_poses(noon):
    graph = teach(*(drive_entries(part, poses='map') for part in (noon[:21], noon[22:40]))).graph
    assert graph.around(0, 0, 12).tolist() == list(range(13))


def test_a_short_stretch_again_and_again(global_map, dusk):
    assert accepted(Localizer.load(global_map), [shot.image for shot in dusk[30:40]] * 5).all()


def test_every_frame_of_a_slow_robot_is_a_map_that_works(route):
    metres = np.arange(0, 12, 0.04)
    localizer = Localizer(map_of(route_of([route.image(along, NOON) for along in metres])))
    matches = [localizer.localize(route.image(along, DUSK)) for along in metres[::2]]
    assert len(localizer.map.site) == len(metres)
    assert np.mean([match.accepted for match in matches]) > 0.8
    assert max(abs(m.place - 2 * i) for i, m in enumerate(matches) if m.accepted) * 0.04 < 1


@pytest.mark.parametrize(('yaw', 'pitch'), [(0.45, 0), (-0.35, 0.1), (0, -0.16)])
def test_a_turned_camera_is_found_without_poses(yaw, pitch, folder_map, route):
    trip = replace(NOON, rate=2, heading=yaw, dusk=True)
    localizer = Localizer.load(folder_map)
    matches = [
        localizer.localize(turned(view_of(shot.image), 0, pitch)) for shot in route.drive(trip)
    ]
    right = [m for place, m in enumerate(matches) if m.accepted and abs(m.place - place) <= 2]
    assert len(right) > 0.8 * len(matches)
    shift = math.tan(yaw) / math.tan(math.radians(40)) / 2
    assert np.median([match.offset for match in right]) == pytest.approx(shift, abs=0.04)


def test_odometry_carries_the_belief_through_the_dark(localizer, dusk):
    shots = [s._replace(image=s.image * 0) if 40 <= i < 64 else s for i, s in enumerate(dusk[:66])]
    after = drive(localizer, shots, wheel_odometry(shots))[65].match
    assert (after.accepted, after.place) == (True, pytest.approx(2.6 * shots[65].time, abs=1))


def test_only_odometry_exposes_a_frozen_camera(localizer, dusk):
    shots = [s._replace(image=dusk[20].image) if i > 20 else s for i, s in enumerate(dusk[:30])]
    assert not any(a.match.accepted for a in drive(localizer, shots, wheel_odometry(shots))[21:])
    assert all(a.match.accepted for a in drive(localizer, shots)[21:])


@pytest.mark.parametrize('fault', ['reset', 'stuck', 'carried', 'not a number'])
def test_faulty_odometry_is_not_believed(fault, localizer, dusk):
    frames, wheels = list(range(60)), wheel_odometry(dusk[:60])
    if fault == 'carried':
        frames[30:] = range(90, 120)
    else:
        wheels[30:] = {'reset': wheels[:30], 'stuck': wheels[29:30] * 30}.get(
            fault, [(math.nan,) * 3] * 30
        )
    shots = [dusk[frame]._replace(time=index / 4) for index, frame in enumerate(frames)]
    matches = [answer.match for answer in drive(localizer, shots, wheels)]
    assert not any(
        m.accepted and abs(m.place - 0.65 * f) > 5 for m, f in zip(matches, frames, strict=True)
    )
    assert all(match.accepted for match in matches[38:])


def test_odometry_of_the_wrong_shape_is_refused(localizer, images):
    with pytest.raises(VprError, match='x, y, yaw'):
        localizer.localize(images[0], 0, odometry=(1, 2))


def test_odometry_at_a_stamp():
    log = OdometryLog()
    log.add(1.0, (0, 0, 3.1))
    log.add(1.1, (0.1, 0, -3.1))
    assert log.at(1.05) == pytest.approx((0.05, 0, math.pi))
    assert log.at(1.2)[0] == pytest.approx(0.2)
    assert (log.at(0.9), log.at(2), log.restarts) == (None, None, 0)
    log.add(1.2, (50, 0, 0))
    assert (log.at(1.15), log.restarts) == (None, 1)
