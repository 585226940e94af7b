"""What the node has been doing, as a diagnostic status."""

import time
from collections import deque
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.localization.timeline import Timeline

_SILENCE_SECONDS = 2.0
_WINDOW = 30


class Health:
    def __init__(self) -> None:
        self.skipped = 0
        self._received = self._malformed = self._missed = 0
        self._match: Match | None = None
        self._has_tracked = False
        self._frame_error = ''
        self._is_frozen = self._has_odometry = False
        self._verified_at: float | None = None
        self._started = self._changed_at = time.monotonic()
        self._arrivals: deque[float] = deque(maxlen=_WINDOW)
        self._latencies: deque[float] = deque(maxlen=_WINDOW)
        self._stamp_steps: deque[float] = deque(maxlen=_WINDOW)
        self._stamp = 0.0

    def frame_arrived(self, now: float, stamp: float) -> None:
        self._received += 1
        self._arrivals.append(now)
        step, self._stamp = stamp - self._stamp, stamp
        if 0 < step < _SILENCE_SECONDS:
            # DDS does not say what it lost or overwrote, but gaps in the stamps do.
            self._stamp_steps.append(step)
            period = sorted(self._stamp_steps)[len(self._stamp_steps) // 4]
            self._missed += max(round(step / period) - 1, 0)

    def frame_failed(self, reason: str) -> None:
        self._malformed += 1
        self._frame_error = reason

    def frame_matched(self, match: Match, timeline: Timeline, seconds: float) -> None:
        self._match, self._frame_error = match, ''
        self._has_tracked |= match.accepted
        self._latencies.append(seconds)
        self._is_frozen, self._has_odometry = timeline.is_frozen, timeline.has_odometry
        self._verified_at = self._arrivals[-1] if match.verified else self._verified_at
        self._changed_at = self._changed_at if timeline.is_repeat else self._arrivals[-1]

    def forget_match(self) -> None:
        self._match, self._has_tracked = None, False

    @property
    def silent(self) -> bool:
        last = self._arrivals[-1] if self._arrivals else self._started
        return time.monotonic() - last > _SILENCE_SECONDS

    def status(self, topic: str, silence: str | None, mixed: str | None) -> DiagnosticStatus:
        match = self._match
        problem = silence or (self._frame_error and f'Dropping frames: {self._frame_error}')
        if self._is_frozen and not problem:
            problem = 'The camera is frozen: the robot moves, and its image does not change.'
        unchanged = self._arrivals[-1] - self._changed_at if match else 0
        doubt = mixed or (
            unchanged > _SILENCE_SECONDS
            and f'The image has not changed for {unchanged:.0f} s. Is the camera frozen?'
        )
        tracking = match is not None and match.accepted and not problem
        state = 'tracking' if tracking else 'lost' if self._has_tracked else 'searching'
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        rate = (len(self._arrivals) - 1) / span if span and not silence else 0
        values = {
            'state': state,
            'place': match.place if match else '',
            'confidence': f'{match.confidence:.3f}' if match else '',
            'verified': str(bool(match and match.verified and not problem)).lower(),
            'seconds_since_verified': ''
            if self._verified_at is None
            else f'{time.monotonic() - self._verified_at:.1f}',
            'odometry': str(self._has_odometry).lower(),
            'image_topic': topic,
            'input_rate_hz': f'{rate:.1f}',
            'latency_ms': f'{1000 * median(self._latencies):.2f}' if self._latencies else '',
            'received_frames': self._received,
            'dropped_frames': self._malformed + self._missed + self.skipped,
            'malformed_frames': self._malformed,
            'missed_frames': self._missed,
            'rate_limited_frames': self.skipped,
        }
        level = DiagnosticStatus.OK if tracking and not doubt else DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if problem else level,
            message=problem or doubt or state,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
