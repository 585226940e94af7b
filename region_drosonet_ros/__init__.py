"""Visual place recognition for ROS 2 with RegionDrosoNet."""

import os
from typing import TYPE_CHECKING, Any

from region_drosonet_ros.errors import VprError

if TYPE_CHECKING:
    from region_drosonet_ros.localization.localizer import Localizer
    from region_drosonet_ros.localization.match import Match

# onnxruntime's official builds report to their maker, unless this is set before they load.
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')

__all__ = ['Localizer', 'Match', 'VprError']


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help does not wait for OpenCV and onnxruntime.
    if name in ('Localizer', 'Match'):
        from region_drosonet_ros.localization import localizer

        return getattr(localizer, name)
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
