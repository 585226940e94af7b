"""A little notation for writing ONNX graphs."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from region_drosonet_ros.arrays import Array

PRODUCER = 'region_drosonet_ros'
FLOAT, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
INT32 = onnx.TensorProto.INT32
UINT8, INT8 = onnx.TensorProto.UINT8, onnx.TensorProto.INT8
_SHARED_SIZE = 4096
Operand = str | Array | list[int] | float
"""The name of a value, or a constant. Lists become int64, and floats float32."""


class GraphBuilder:
    def __init__(self) -> None:
        # Old enough for onnxruntime on every supported distribution.
        self._model = helper.make_model(
            onnx.GraphProto(name='RegionDrosoNet'),
            ir_version=8,
            opset_imports=[helper.make_opsetid('', 16)],
            producer_name=PRODUCER,
        )
        self._graph = self._model.graph
        self._output_names: dict[str, str] = {}
        self._small_constants: dict[bytes, str] = {}

    def input(self, name: str, kind: int, shape: list[int], default: Array | None = None) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        if default is not None:
            self._graph.initializer.append(numpy_helper.from_array(default, name))
        return name

    def output(self, name: str, value: str, kind: int, shape: list[int] | None = None) -> None:
        self._output_names[value] = name
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    def several(
        self, count: int, operator: str, *operands: Operand, **attributes: Any
    ) -> list[str]:
        """Add an operator that has `count` results."""
        inputs = [self._name(operand) for operand in operands]
        outputs = [f'{operator}{len(self._graph.node)}_{index}' for index in range(count)]
        self._graph.node.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def rows_times(self, rows: str, matrices: Array, zero: int = 0) -> str:
        """Multiply each uint8 row, less `zero`, by its own int8 matrix, giving int32.

        onnxruntime packs 2-D weights once, but a 3-D stack of them on every run.
        AVX2 without VNNI adds pairs of products in 16 bits, so either the rows must stay under
        128 or the matrices must be binary.
        """
        split = self.several(len(matrices), 'Split', rows)
        zero_point = self._name(np.array(zero, np.uint8))
        pairs = zip(split, matrices, strict=True)
        products = [self('MatMulInteger', row, matrix, zero_point) for row, matrix in pairs]
        return self('Concat', *products, axis=0)

    def serialize(self) -> bytes:
        # onnxruntime would run operators whose results nothing uses.
        used = set(self._output_names)
        for index, node in reversed(list(enumerate(self._graph.node))):
            if used.isdisjoint(node.output):
                del self._graph.node[index]
            else:
                used.update(node.input)
        for node in self._graph.node:
            for names in node.input, node.output:
                names[:] = [self._output_names.get(name, name) for name in names]
        return bytes(self._model.SerializeToString())

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        constant = np.asarray(operand)
        if constant.dtype == np.float64:
            constant = constant.astype(np.float32)
        name = fresh = f'constant{len(self._graph.initializer)}'
        if constant.size <= _SHARED_SIZE:
            # So that onnxruntime sees, and runs once, what is asked for twice.
            key = numpy_helper.from_array(constant).SerializeToString()
            name = self._small_constants.setdefault(key, fresh)
        if name == fresh:
            self._graph.initializer.append(numpy_helper.from_array(constant, name))
        return name
