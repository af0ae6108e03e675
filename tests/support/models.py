"""Tiny ONNX models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save_graph(path, nodes, given, taken, constants, metadata=None):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("images", *given)],
        [helper.make_tensor_value_info(name, kind, None) for name, kind in taken.items()],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return str(path)


def constant_model(path, outputs, shape=(1, 3, 640, 640), kind=TensorProto.FLOAT, metadata=None):
    """Gives these outputs whatever it is shown."""
    outputs = {k: v.astype(np.float32) if v.dtype == float else v for k, v in outputs.items()}
    nodes = [helper.make_node("Identity", [f"{name} value"], [name]) for name in outputs]
    taken = {name: helper.np_dtype_to_tensor_dtype(each.dtype) for name, each in outputs.items()}
    constants = {f"{name} value": each for name, each in outputs.items()}
    return save_graph(path, nodes, (kind, shape), taken, constants, metadata)
