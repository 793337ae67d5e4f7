"""Each task has its own compiled kernels, which only its own source outdates."""

import os
import subprocess
import sys

from conftest import PROJECT
from test_kernel_cache import write

TASK = """
from rl_robot.tasks.arm_task import ArmTask
from {name}_numbers import PAY

class Task(ArmTask):
    @staticmethod
    def reward(rig, observation, miss, success, memory):
        return {body}
"""
REPORT = """
import sys
import numpy as np
import broken, first, second
from rl_robot.tasks.layouts import layouts_of
from rl_robot.tasks.rewards import _reward_boxed as reward

layouts_of(broken.Task)
for task in (first.Task, second.Task):
    rigs, row = np.zeros(1, layouts_of(task).rig), np.zeros(3, np.float32)
    hits = len(reward.stats.cache_hits)
    paid = reward(rigs, row, row, row, 0.0, False, False, np.zeros(4))
    print(paid, "loaded" if len(reward.stats.cache_hits) > hits else "compiled")
"""


def test_a_change_to_one_task_outdates_its_kernels_and_no_others(tmp_path):
    """The three tasks have the same layouts, and one would not compile."""
    for name, body in {"first": "PAY", "second": "PAY", "broken": "open(PAY)"}.items():
        write(tmp_path, {f"{name}.py": TASK.format(name=name, body=body)})
        write(tmp_path, {f"{name}_numbers.py": f"PAY = {len(name)}.0"})

    def rewards():
        own = {"NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONPATH": f"{PROJECT}:{tmp_path}"}
        command = [sys.executable, "-B", "-c", REPORT]
        return subprocess.check_output(command, env=os.environ | own, text=True).splitlines()

    assert rewards() == ["5.0 compiled", "6.0 compiled"]
    write(tmp_path, {"first_numbers.py": "PAY = 7.0"})
    assert rewards() == ["7.0 compiled", "6.0 loaded"]
