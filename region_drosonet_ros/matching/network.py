"""Running a graph in onnxruntime."""

import onnxruntime

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.matching.regions import partition
from region_drosonet_ros.matching.settings import Settings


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
        # It keeps the graph only to fall back on another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None
        self._settings = settings
        self.outputs = {output.name for output in self._session.get_outputs()}

    def run(self, view: Array, outputs: list[str], **inputs: Array) -> list[Array]:
        regions = partition(view, self._settings.grids)
        return list(self._session.run(outputs, {'regions': regions, **inputs}))
