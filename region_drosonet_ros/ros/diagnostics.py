"""What the node has been doing, as a diagnostic status."""

import time
from collections import deque
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from region_drosonet_ros.localization.localizer import Match

_SILENCE_SECONDS = 2.0
_WINDOW = 30


class Health:
    def __init__(self) -> None:
        self.skipped = 0
        self._received = self._malformed = self._missed = 0
        self._match: Match | None = None
        self._has_tracked = False
        self._frame_error = ''
        self._started = time.monotonic()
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

    def frame_matched(self, match: Match, seconds: float) -> None:
        self._match, self._frame_error = match, ''
        self._has_tracked |= match.accepted
        self._latencies.append(seconds)

    def forget_match(self) -> None:
        self._match, self._has_tracked = None, False

    @property
    def silent(self) -> bool:
        last = self._arrivals[-1] if self._arrivals else self._started
        return time.monotonic() - last > _SILENCE_SECONDS

    def status(self, topic: str, silence: str | None) -> DiagnosticStatus:
        match = self._match
        problem = silence or (self._frame_error and f'Dropping frames: {self._frame_error}')
        tracking = match is not None and match.accepted and not problem
        state = 'tracking' if tracking else 'lost' if self._has_tracked else 'searching'
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        rate = (len(self._arrivals) - 1) / span if span and not silence else 0
        values = {
            'state': state,
            'place': match.place if match else '',
            'confidence': f'{match.confidence:.3f}' if match else '',
            'image_topic': topic,
            'input_rate_hz': f'{rate:.1f}',
            'latency_ms': f'{1000 * median(self._latencies):.2f}' if self._latencies else '',
            'received_frames': self._received,
            'dropped_frames': self._malformed + self._missed + self.skipped,
            'malformed_frames': self._malformed,
            'missed_frames': self._missed,
            'rate_limited_frames': self.skipped,
        }
        level = DiagnosticStatus.OK if tracking else DiagnosticStatus.WARN
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if problem else level,
            message=problem or state,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
