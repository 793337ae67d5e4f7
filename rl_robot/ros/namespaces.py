"""Simulations live under /sim, and nothing else does."""

import re

from rl_robot.core.errors import InputError

WORD = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"


def is_under_sim(namespace: str) -> bool:
    return f"{namespace}/".startswith("/sim/")


def namespace_for(robot: str, given: str) -> str:
    """Absolute, or empty for a real arm that is given none."""
    names = given.strip("/")
    if names and not re.fullmatch(f"{WORD}(/{WORD})*", names):
        raise InputError("namespace: give names such as left or lab/arm_2, each led by a letter.")
    namespace = names and f"/{names}"
    if robot == "sim":
        return namespace if is_under_sim(namespace) else f"/sim{namespace}"
    if is_under_sim(namespace):
        raise InputError("namespace: /sim is for simulations. Give a real arm another.")
    return namespace
