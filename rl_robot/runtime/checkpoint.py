"""A run's whole state on disk. The trainer's file comes last, and names the replay's."""

import shutil
import warnings
from dataclasses import astuple
from pathlib import Path
from typing import Any

from rl_robot.core.file_formats import CHECKPOINT
from rl_robot.core.migration import read_trainer
from rl_robot.core.packing import Message
from rl_robot.core.state import ListOf, State, StateError, is_policy, loaded
from rl_robot.core.state_messages import decode_state, encode_state
from rl_robot.methods.registry import METHODS
from rl_robot.policies.kinds import KINDS
from rl_robot.runtime.evaluation import Score
from rl_robot.runtime.trainer import Trainer, make_method

FOLDER, FILE_NAME = "checkpoint", "trainer.safetensors"
SCORE = ("episodes", "mean_return", "success_rate", "limit_violations", "return_error")


class Checkpoints:
    def __init__(self, run: Path, trainer: Trainer) -> None:
        self._folder, self._trainer, self._number = run.absolute() / FOLDER, trainer, 0
        self._is_plugin = trainer.settings.method not in METHODS

    def save(self, progress: State) -> None:
        """`restore` returns the `progress`: the run's curve and its times."""
        trainer, folder, number = self._trainer, self._folder, self._number + 1
        folder.mkdir(exist_ok=True)
        if self._is_plugin and (fault := self._plugin_fault()):
            warnings.warn(f"This run cannot be resumed from here: {fault}.", stacklevel=1)
            if not self._number:  # or else the last sound checkpoint stays
                CHECKPOINT.write(folder / FILE_NAME, Message({"fault": fault}, {}))
            return
        policy, score = trainer.best or (None, Score(0, 0, 0, 0))
        best = {"policy": policy, "score": dict(zip(SCORE, astuple(score), strict=True))}
        state = {"number": number, "trainer": trainer.state(), "best": best, "progress": progress}
        trainer.replay.save(folder, number)
        CHECKPOINT.write(folder / FILE_NAME, encode_state(state))
        self._number = number
        for old in folder.glob("replay-*"):
            if old.stem != f"replay-{number}":
                old.unlink()

    def restore(self) -> Any:
        """None if there is no checkpoint."""
        if not (self._folder / FILE_NAME).exists():
            return None
        progress = CHECKPOINT.read(self._folder / FILE_NAME, self._load)
        self._trainer.replay.restore(self._folder, self._number)
        return progress

    def discard(self) -> None:
        (self._folder / FILE_NAME).unlink(missing_ok=True)  # first, so that no half is ever read
        shutil.rmtree(self._folder, ignore_errors=True)

    def _load(self, stored: Message) -> Any:
        trainer = self._trainer
        if fault := stored.header.get("fault") or self._undeclared():
            raise ValueError(fault)
        if stored.header["version"] == 1:
            state = read_trainer(stored, KINDS, trainer.method.all_saved())
        else:
            state = decode_state(stored, KINDS)
        template = {
            "number": 0,
            "trainer": trainer,
            "best": {"policy": None, "score": dict.fromkeys(SCORE, 0)},
            "progress": {"curve": ListOf(dict), "seconds": 0, "cpu_seconds": 0},
        }
        self._number, _, best, progress = loaded(template, state).values()
        if (policy := best["policy"]) is not None:
            sizes = (policy.observation_size, policy.action_size) if is_policy(policy) else (0, 0)
            if not trainer.problem.fits(*sizes):
                raise StateError("is no policy for this task", "best", "policy")
            trainer.best = policy, Score(*best["score"].values())
        return progress

    def _undeclared(self) -> str | None:
        """What it inherits would leave out whatever a method of another package adds."""
        if self._is_plugin and not isinstance(vars(type(self._trainer.method)).get("saved"), dict):
            name = self._trainer.settings.method
            return f"{name} does not list what it learns. Its class needs `saved = entries(...)`"
        return None

    def _plugin_fault(self) -> str | None:
        """Try the state on a new method, so that its author hears of a fault before a crash."""
        trainer = self._trainer
        if fault := self._undeclared():
            return fault
        try:
            state = decode_state(encode_state(trainer.method.state()), KINDS)
            if not self._number:
                make_method(trainer.settings, trainer.problem).load_state(state)
        except (StateError, AttributeError) as error:
            return f"in what {trainer.settings.method} saves, {error}"
        return None
