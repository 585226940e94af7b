"""The one check of a pose track, whatever its source.

What no robot can do cuts a track into pieces. Pieces of odometry are joined again, since only their
origins differ. Pieces in a global frame contradict each other, so at most one side is kept.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses, rigid
from region_drosonet_ros.recordings.sightings import Sightings

Kind = Literal['odometry', 'global', 'gps']

# Metres that a step may be too long: by noise, and by a localizer's everyday corrections.
_NOISE = {'odometry': 0.3, 'global': 0.3, 'gps': 5.0}
_CORRECTION = 0.5
_NOISE_RADIANS, _ACCELERATION, _TURN_RATE, _TIMING_ERROR = 0.25, 5.0, 3.0, 0.05
_SPEED_SECONDS, _SHORTEST_PIECE, _LONGEST_BRIDGE, _LONGEST_REPEAT = 0.5, 0.5, 0.6, 2.0
_SPARSE, _STILL_METRES, _STILL_RADIANS = 0.3, 0.004, 0.002
# Shares of the travel: a piece that does not count, and one that is trusted against the others.
_NEGLIGIBLE, _ODOMETRY_KEPT, _GLOBAL_KEPT = 0.05, 0.2, 0.4


@dataclass
class _Track:
    times: Array
    poses: Array

    def keep(self, which: Array) -> None:
        self.times, self.poses = self.times[which], self.poses[which]

    def pace(self) -> tuple[Array, Array]:
        """For each step: the speed and the rate of turning beside it, on its slower side."""
        steps, times = np.arange(len(self.times) - 1), self.times
        earlier = np.searchsorted(times, times[:-1] - _SPEED_SECONDS, 'right') - 1
        later = np.searchsorted(times, times[1:] + _SPEED_SECONDS)
        sides = []
        for start, end in (earlier.clip(0), steps), (steps + 1, later.clip(max=len(steps))):
            ends = self.poses[start], self.poses[end]
            rates = np.array([poses.distance(*ends), poses.rotation_between(*ends)])
            seconds = np.maximum(times[end] - times[start], _TIMING_ERROR)
            sides.append(np.where(start < end, rates / seconds, np.inf))
        speed, turning = np.nan_to_num(np.minimum(*sides), posinf=1e6)
        return speed, turning


class PoseCheck:
    """`faults` says what was dropped."""

    def __init__(self, sightings: Sightings, frame_times: Array, kind: Kind) -> None:
        self._sightings, self._at, self._kind = sightings, frame_times, kind
        self.faults: list[str] = []

    def frame_poses(self, times: Array, samples: Array) -> Array:
        """The sound part of the samples, at the frames' times."""
        track = _Track(times, samples)
        track.keep(np.argsort(times, kind='stable'))
        first, last = np.searchsorted(track.times, [np.nanmin(self._at), np.nanmax(self._at)])
        track.keep(np.arange(max(first - 1, 0), min(last + 1, len(times))))
        self._drop_invalid(track)
        has_heading = bool(track.poses[:, 3:].any())
        track.poses[:, 6] += not has_heading
        for step in self._drop_frozen, self._drop_flicker, self._settle_jumps:
            if len(track.times) > 1:
                step(track)
        if not has_heading:
            baseline = min(2 * _NOISE[self._kind], earth.DEVIATION)
            track.poses = poses.headed(track.poses[:, :3], baseline)
        return poses.interpolate(track.times, track.poses, self._at)

    def _drop_invalid(self, track: _Track) -> None:
        """A zero quaternion means "lost", unless the source never gives another."""
        is_valid = np.isfinite(track.poses).all(axis=1)
        length = np.linalg.norm(track.poses[:, 3:], axis=1)
        if length[is_valid].any():
            is_valid &= abs(length - 1) < 0.1
            track.poses[is_valid, 3:] /= length[is_valid, None]
        if not is_valid.all():
            self.faults.append(
                f'{(~is_valid).sum()} poses are invalid {self._span(track, ~is_valid)}'
            )
        track.keep(is_valid)

    def _drop_frozen(self, track: _Track) -> None:
        at = self._at[self._sightings.looked]
        seen = poses.interpolate(track.times, track.poses, at)
        is_still = poses.distance(seen[:-1], seen[1:]) < _STILL_METRES
        is_still &= poses.rotation_between(seen[:-1], seen[1:]) < _STILL_RADIANS
        is_frozen, bounds = np.zeros(len(track.times), bool), np.r_[-np.inf, at, np.inf]
        for first, last in _runs(is_still):
            if self._sightings.view_moves(np.arange(first, last + 1)):
                is_frozen |= (track.times > bounds[first]) & (track.times < bounds[last + 2])
        if is_frozen.any():
            self.faults.append(f'it freezes while the view moves {self._span(track, is_frozen)}')
        # A value that is briefly repeated is no news, and the next one is no jump.
        for first, last in _runs((track.poses[1:] == track.poses[:-1]).all(axis=1)):
            if last + 1 < len(is_frozen):
                is_brief = track.times[last] - track.times[first] < _LONGEST_REPEAT
                is_frozen[first + 1 : last + 1] |= is_brief
        track.keep(~is_frozen)

    def _drop_flicker(self, track: _Track) -> None:
        piece = np.r_[0, np.cumsum(self._jumps(track, _NOISE[self._kind]))]
        if not piece[-1]:
            return
        _, firsts, counts = np.unique(piece, return_index=True, return_counts=True)
        seconds = track.times[firsts + counts - 1] - track.times[firsts]
        is_brief = (seconds < _SHORTEST_PIECE)[piece]
        if is_brief.mean() > 1 / 3:
            self.faults.append('it keeps jumping to and fro, as if two nodes publish it')
            is_brief[:] = True
        elif is_brief.any():
            self.faults.append(f'{is_brief.sum()} poses jump away {self._span(track, is_brief)}')
        track.keep(~is_brief)

    def _settle_jumps(self, track: _Track) -> None:
        if self._kind == 'gps':
            return
        jumps = self._jumps(track, _CORRECTION if self._kind == 'global' else _NOISE['odometry'])
        if not jumps.any():
            return
        joined, chain = _joined(track, jumps)
        steps = np.r_[0, poses.distance(track.poses[:-1], track.poses[1:]) * ~jumps] + 1e-9
        shares, cuts = steps / steps.sum(), np.flatnonzero(jumps) + 1
        fault = 'it jumps at ' + ', '.join(self._when(time) for time in track.times[cuts[:5]])
        if self._kind == 'odometry':
            by_chain = np.bincount(chain, shares)
            kept = chain == np.argmax(by_chain >= min(_ODOMETRY_KEPT, by_chain.max()))
            track.poses = joined
            outcome = 'its pieces were joined' if kept.all() else 'it has another origin'
        else:
            kept = _agreeing_with_last(track, joined, chain, cuts, shares)
            outcome = 'it cannot be right'
            if shares[kept].sum() < _GLOBAL_KEPT:
                kept[:] = False
                fault += ' (to use one side, give --start or --end)'
        where = '' if kept.all() else f' {self._span(track, ~kept)}'
        self.faults.append(f'{fault}, so {outcome if kept.any() else "it is in doubt"}{where}')
        track.keep(kept)

    def _jumps(self, track: _Track, slack: float) -> Array:
        """For each step: whether no robot could have made it."""
        seconds, (speed, turning) = np.diff(track.times), track.pace()
        before, after = track.poses[:-1], track.poses[1:]
        metres, radians = poses.distance(before, after), poses.rotation_between(before, after)
        is_gap = seconds > max(3 * np.median(seconds), _LONGEST_BRIDGE)
        # Between sparse samples, the robot may have gone as fast as it ever does.
        fastest = np.where(seconds > _SPARSE, np.maximum(speed, np.quantile(speed, 0.9)), speed)
        gain = np.minimum(_ACCELERATION * seconds / 2, 1.5 + fastest / 2)
        jumps = metres > slack + (1.5 * fastest + gain) * seconds + fastest * _TIMING_ERROR
        jumps |= radians > _NOISE_RADIANS + (_TURN_RATE + 2 * turning) * seconds
        # A source that comes back may start anew at its origin, or go on from where it stopped.
        at = self._at[self._sightings.looked]
        for step in np.flatnonzero(is_gap):
            looks = np.flatnonzero((at >= track.times[step]) & (at <= track.times[step + 1]))
            stayed = metres[step] + radians[step] < 0.4 * speed[step] * seconds[step]
            is_anew = _is_origin(after[step], slack) and metres[step] > slack
            jumps[step] |= is_anew or (stayed and self._sightings.view_moves(looks))
        return np.asarray(jumps)

    def _span(self, track: _Track, which: Array) -> str:
        return 'between ' + ' and '.join(map(self._when, track.times[which][[0, -1]]))

    def _when(self, time: float) -> str:
        return f'{self._sightings.elapsed[np.nanargmin(abs(self._at - time))]:.1f} s'


def _runs(steps: Array) -> list[list[int]]:
    """The first and last sample of each run of steps that are true."""
    return list(np.flatnonzero(np.diff(np.r_[0, steps, 0])).reshape(-1, 2).tolist())


def _is_origin(pose: Array, slack: float) -> bool:
    return bool(math.hypot(*pose[:3]) < slack and abs(poses.yaw(pose)) < _NOISE_RADIANS)


def _joined(track: _Track, jumps: Array) -> tuple[Array, Array]:
    """The poses as if the robot had driven on through each jump, and which can be so joined."""
    times, joined, chain = track.times, track.poses.copy(), np.zeros(len(track.times), int)
    cuts, start = (np.flatnonzero(jumps) + 1).tolist(), 0
    for cut, end in zip(cuts, [*cuts[1:], len(times)], strict=True):
        seconds = times[cut] - times[cut - 1]
        if seconds > max(_LONGEST_BRIDGE, 1.5 * np.median(np.diff(times))):
            chain[cut:] += 1
        else:
            earlier = max(np.searchsorted(times, times[cut - 1] - _SPEED_SECONDS) - 1, start)
            was, last = rigid.from_pose(joined[earlier]), rigid.from_pose(joined[cut - 1])
            share = seconds / max(times[cut - 1] - times[earlier], _TIMING_ERROR)
            onward = last @ rigid.from_twist(share * rigid.to_twist(rigid.between(was, last)))
            shift = rigid.to_pose(onward @ rigid.inverse(rigid.from_pose(joined[cut])))
            joined[cut:end] = poses.compose(shift[None], joined[cut:end])
        start = cut
    return joined, chain


def _agreeing_with_last(
    track: _Track, joined: Array, chain: Array, cuts: Array, shares: Array
) -> Array:
    """A localizer knows most at the end. A piece agrees with that if the jumps between cancel."""
    pieces = np.split(np.arange(len(joined)), cuts)
    last = next((each for each in pieces[::-1] if shares[each].sum() > _NEGLIGIBLE), pieces[-1])[0]
    back = rigid.from_pose(track.poses[last]) @ rigid.inverse(rigid.from_pose(joined[last]))
    misses = poses.distance(poses.compose(rigid.to_pose(back)[None], joined), track.poses)
    agrees = np.concatenate(
        [[np.median(misses[each]) < _CORRECTION] * len(each) for each in pieces]
    )
    return np.asarray(agrees & (chain == chain[last]))
