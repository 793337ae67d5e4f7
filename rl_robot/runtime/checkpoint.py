"""A run's whole state on disk. The trainer's file comes last, and names the replay's."""

import shutil
import warnings
from pathlib import Path
from typing import Any

from rl_robot.core.arrays import Array
from rl_robot.core.file_formats import CHECKPOINT
from rl_robot.core.state import decode_state, encode_state
from rl_robot.methods.registry import find_method
from rl_robot.runtime.trainer import Trainer

FOLDER, FILE_NAME = "checkpoint", "trainer.safetensors"


class Checkpoints:
    def __init__(self, run: Path, trainer: Trainer) -> None:
        self._folder, self._trainer, self._number = run.absolute() / FOLDER, trainer, 0
        module = find_method(trainer.settings.method).location.partition(":")[0]
        self._packages = "rl_robot", module.partition(".")[0]

    def save(self, more: Any) -> None:
        """`more` is whatever else `restore` is to return."""
        trainer, folder, number = self._trainer, self._folder, self._number + 1
        try:
            state = encode_state((number, vars(trainer), more), self._outside(), self._packages)
        except TypeError as error:  # only another package's method can hold such a thing
            warnings.warn(f"This run will resume from its start: {error}.", stacklevel=1)
            return
        folder.mkdir(exist_ok=True)
        trainer.replay.save(folder, number)
        CHECKPOINT.write(folder / FILE_NAME, state)
        self._number = number
        for old in folder.glob("replay-*"):
            if old.stem != f"replay-{number}":
                old.unlink()

    def restore(self) -> Any:
        """None if there is no checkpoint."""
        trainer, path = self._trainer, self._folder / FILE_NAME
        if not path.exists():
            return None
        self._number, attributes, more = CHECKPOINT.read(
            path,
            lambda message: decode_state(message, self._outside(), self._packages, self._tensor),
        )
        trainer.replay.restore(self._folder, self._number)
        vars(trainer).update(attributes, status="running")
        return more

    def discard(self) -> None:
        (self._folder / FILE_NAME).unlink(missing_ok=True)  # first, so that no half is ever read
        shutil.rmtree(self._folder, ignore_errors=True)

    def _outside(self) -> dict[str, object]:
        """What the new process has made for itself."""
        trainer = self._trainer
        parts = {
            name: getattr(trainer, name) for name in ("settings", "problem", "replay", "actors")
        }
        rigs = {"rig": trainer.problem.rig, "model": getattr(trainer.method, "model", None)}
        return dict(trainer.settings) | {
            name: each for name, each in (parts | rigs).items() if each is not None
        }

    def _tensor(self, array: Array) -> Any:
        from rl_robot.methods.parts.device import as_tensor, use_device  # imports PyTorch

        use_device(self._trainer.settings.device)
        return as_tensor(array)
