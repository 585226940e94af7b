"""Running a graph in onnxruntime."""

from typing import NamedTuple

import numpy as np
import onnxruntime

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.model.regions import partition
from region_drosonet_ros.model.settings import Settings


class Observation(NamedTuple):
    """What the map's graph makes of one view."""

    codes: Array
    votes: Array
    candidates: Array
    similarity: Array | None = None
    likeness: Array | None = None
    """Similarity as a share of what the place's own image would get."""
    shift_fit: Array | None = None


class Network:
    def __init__(self, graph: bytes, settings: Settings, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.add_session_config_entry('session.intra_op.allow_spinning', '0')
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ['CPUExecutionProvider'])
        except Exception as error:  # onnxruntime's errors share no other base class.
            raise VprError(f'onnxruntime cannot load the map: {error}') from error
        self._settings = settings
        offered = {output.name for output in self._session.get_outputs()}
        self._observed = [name for name in Observation._fields if name in offered]

    def run(self, view: Array, outputs: list[str], **inputs: Array) -> list[Array]:
        regions = partition(view, self._settings.grids)
        return list(self._session.run(outputs, {'regions': regions, **inputs}))

    def observe(self, view: Array, favour: Array) -> Observation:
        """`favour` is added to the votes, only for choosing the candidates."""
        return Observation(*self.run(view, self._observed, favour=favour))

    def region_scores(self, view: Array) -> Array:
        """The summed scores of each region's units: (regions, places)."""
        (scores,) = self.run(view, ['scores'])
        return np.asarray(scores.reshape(self._settings.regions, -1, scores.shape[1]).sum(axis=1))
