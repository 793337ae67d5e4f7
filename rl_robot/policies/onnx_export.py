"""A policy as an ONNX model, with its normaliser and action scaling inside."""

import json
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError
from rl_robot.policies.mlp import MlpPolicy
from rl_robot.policies.policy_file import StoredPolicy
from rl_robot.problems.problem import Problem

OPSET, IR_VERSION = 17, 8


def export_onnx(stored: StoredPolicy) -> bytes:
    """From `observation` to `action`, which a Gymnasium task gets in its own units.

    An arm task's lies in [-1, 1], and comes with `joint_acceleration` before the limiter.
    """
    policy, problem, settings = stored
    if not isinstance(policy, MlpPolicy):
        raise InputError(
            f"ONNX export takes only policies of the kind 'mlp', and this one is {policy.kind!r}. "
            "Run it with rl_robot.load_policy."
        )
    graph = _Graph()
    sums = _network(graph, policy)
    sizes = {"observation": policy.observation_size, "action": policy.action_size}
    if rig := problem.rig:
        top = rig.record.actions.acceleration
        action = graph.add("Tanh", sums, "action")
        graph.add("MatMul", action, "joint_acceleration", (rig.action_map.coupling * top).T)
        sizes["joint_acceleration"] = len(rig.home)
        joints = json.dumps([joint.name for joint in rig.chain.joints])
        return graph.model(sizes, {"task": rig.settings.model_dump_json(), "joints": joints})
    low, high = _action_bounds(problem)
    scaled = graph.add("Mul", graph.add("Tanh", sums, "shares"), "scaled", (high - low) / 2)
    graph.add("Add", scaled, "action", (high + low) / 2)
    return graph.model(sizes, {"env": settings["env"], "gym": json.dumps(settings["gym"])})


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, source: str, result: str, *constants: Array) -> str:
        """Apply an operator to the tensor `source` and to constants. Returns `result`."""
        named = {f"{result}_constant{number}": each for number, each in enumerate(constants)}
        for name, value in named.items():
            self._constants.append(numpy_helper.from_array(np.array(value, np.float32), name))
        self._nodes.append(helper.make_node(operator, [source, *named], [result]))
        return result

    def model(self, sizes: Mapping[str, int], properties: dict[str, str]) -> bytes:
        """`sizes` names the input, then the outputs."""
        observation, *outputs = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
            for name, size in sizes.items()
        )
        graph = helper.make_graph(self._nodes, "policy", [observation], outputs, self._constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        helper.set_model_props(model, properties)
        return bytes(model.SerializeToString())


def _network(graph: _Graph, policy: MlpPolicy) -> str:
    """Add all that comes before the last tanh, and return its name."""
    centred = graph.add("Sub", "observation", "centred", policy.mean)
    units = graph.add("Mul", centred, "normalised", policy.scale)
    *hidden, last = policy.layers()
    for layer, rows in enumerate(hidden):
        sums = graph.add("Gemm", units, f"sums{layer}", rows[:-1], rows[-1])
        units = graph.add("Relu", sums, f"units{layer}")
    means = last[:, : policy.action_size]  # without a stochastic policy's log standard deviations
    return graph.add("Gemm", units, "means", means[:-1], means[-1])


def _action_bounds(problem: Problem) -> tuple[Array, Array]:
    """Flat, in the task's own units."""
    with closing(problem.make_environment()) as flat:
        assert isinstance(flat, gymnasium.Wrapper)
        space = flat.env.action_space
    if not isinstance(space, gymnasium.spaces.Box):
        raise InputError(f"ONNX export needs continuous actions, and this task's are {space}.")
    return space.low.ravel(), space.high.ravel()
