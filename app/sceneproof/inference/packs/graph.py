"""A builder of ONNX graphs."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

CONTRIB_DOMAIN = "com.microsoft"  # The domain of ONNX Runtime's own operators.


class GraphBuilder:
    """Collects nodes and constants, whose names begin with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = prefix

    def __call__(self, op_type: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add an `op_type` node on `inputs`, which are names or constants, and return its output's
        name.
        """
        name = f"{self._prefix}.{len(self.nodes)}"
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        self.nodes.append(helper.make_node(op_type, names, [output or name], name, **attributes))
        return output or name

    def add_constant(self, value: Any) -> str:
        """Add `value` as an initializer, and return its name."""
        name = f"{self._prefix}.constant.{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
