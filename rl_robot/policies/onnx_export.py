"""A policy as an ONNX model, with its normaliser and action scaling inside."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rl_robot.core.errors import InputError
from rl_robot.policies.interface import Policy
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.robots.rig import Rig

OPSET, IR_VERSION = 17, 8


def export_onnx(policy: Policy, rig: Rig) -> bytes:
    """From `observation` to `action` in [-1, 1], and to `joint_acceleration` before the limiter."""
    if not isinstance(policy, MlpPolicy):
        raise InputError(
            f"A policy of the kind {policy.kind!r} keeps state, which ONNX export lacks."
        )
    top = rig.record.limits.acceleration[rig.action_map.driven]
    constants = {
        "mean": policy.mean,
        "scale": policy.scale,
        "map": (rig.action_map.coupling * top).T,
    }
    nodes = [
        helper.make_node("Sub", ["observation", "mean"], ["centred"]),
        helper.make_node("Mul", ["centred", "scale"], ["units0"]),
    ]
    layers, last = policy.layers(), len(policy.sizes) - 2
    layers[last] = layers[last][:, : policy.action_size]
    for layer, rows in enumerate(layers):
        constants |= {f"weights{layer}": rows[:-1], f"biases{layer}": rows[-1]}
        operands = [f"{name}{layer}" for name in ("units", "weights", "biases")]
        activation, output = ("Tanh", "action") if layer == last else ("Relu", f"units{layer + 1}")
        nodes.append(helper.make_node("Gemm", operands, [f"sums{layer}"]))
        nodes.append(helper.make_node(activation, [f"sums{layer}"], [output]))
    nodes.append(helper.make_node("MatMul", ["action", "map"], ["joint_acceleration"]))

    sizes = {
        "observation": len(policy.mean),
        "action": policy.action_size,
        "joint_acceleration": len(rig.home),
    }
    observation, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in sizes.items()
    )
    weights = [
        numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in constants.items()
    ]
    graph = helper.make_graph(nodes, "policy", [observation], outputs, weights)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
    joints = json.dumps([joint.name for joint in rig.chain.joints])
    helper.set_model_props(model, {"task": rig.task.model_dump_json(), "joints": joints})
    return bytes(model.SerializeToString())
