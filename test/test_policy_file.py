import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import SIX_JOINTS, make_rig

from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.core.packing import pack, unpack
from rl_robot.policies.policy_file import FILE_NAME, read_policy, save_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime.evaluator import evaluate


def test_the_file_alone_is_enough(trained_run, tmp_path):
    policy = read_policy(trained_run[0]).policy
    shutil.copytree(SIX_JOINTS.parent, tmp_path / "arm")
    problem = RigProblem(make_rig("control.rate=40", files=[tmp_path / "arm" / SIX_JOINTS.name]))
    save_policy(tmp_path / "saved", policy, problem, Settings())
    score = evaluate(policy, problem, 2, seed=0)
    shutil.rmtree(tmp_path / "arm")
    assert evaluate(*read_policy(tmp_path / "saved")[:2], 2, seed=0) == score


def test_acting_needs_no_pytorch(trained_run):
    program = (
        "import sys; from rl_robot.policies.policy_file import read_policy;"
        "read_policy(sys.argv[1]).policy.act([0] * 21); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, trained_run[0]]) == b"False\n"


def changed(header=(), **arrays):
    def change(data):
        old_header, old_arrays = unpack(data)
        return pack(
            old_header | dict(header), old_arrays | {k: f(old_arrays[k]) for k, f in arrays.items()}
        )

    return change


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: pickle.dumps({}), "another kind"),
        (changed({"format": "other"}), "another kind"),
        (changed({"version": 3}), "newer"),
        (changed({"task": {"rig": {"string_length": -1}}}), "string_length"),
        (changed({"urdf": "<"}), "URDF"),
        (changed(parameters=lambda values: values[:-1]), "layer sizes"),
        (changed(parameters=lambda values: values * np.float32("nan")), "finite"),
        (changed(driven_joints=lambda joints: joints + 9), "action map"),
    ],
)
def test_a_damaged_file_is_refused(trained_run, tmp_path, damage, complaint):
    (tmp_path / "bad").write_bytes(damage((trained_run[0] / FILE_NAME).read_bytes()))
    with pytest.raises(InputError, match=f"bad: .*{complaint}"):
        read_policy(tmp_path / "bad")
