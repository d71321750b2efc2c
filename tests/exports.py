"""Running what `export` writes."""

import types

import numpy as np
import onnx
import onnxruntime

import neatgym


def python_module(policy, folder):
    neatgym.export(policy, path := folder / "exported.py")
    module = types.ModuleType("exported")
    exec(path.read_text("utf-8"), vars(module))
    return module


def onnx_session(policy, folder):
    neatgym.export(policy, path := folder / "exported.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnx_actions(policy, observations, folder):
    """Of one episode, played beside another in the same batch."""
    session, actions = onnx_session(policy, folder), []
    state = {one.name: np.zeros((2, one.shape[1])) for one in session.get_inputs() if one.name == "state"}
    for observation in observations:
        action, *rest = session.run(None, {"observation": np.float32([-observation, observation]), **state})
        state = dict(zip(state, rest, strict=True))
        actions.append(action[1])
    return np.array(actions)
