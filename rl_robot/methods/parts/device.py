"""Where PyTorch learns, and the only ways that numbers get there and back."""

import numpy as np
import scipy.linalg  # noqa: F401  (the kernels' BLAS, loaded here so that its threads can be limited)
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from rl_robot.core.arrays import Array
from rl_robot.core.errors import InputError

_accelerator: torch.device | None = None


def use_device(name: str) -> None:
    """Call before making networks."""
    global _accelerator
    _accelerator = None if name == "cpu" else _find(name)
    # One thread is as fast on these sizes, stays fast on a busy machine, and repeats exactly.
    torch.set_num_threads(1)
    threadpool_limits(1)


def _find(name: str) -> torch.device:
    if not torch.cuda.is_available():
        raise InputError("device: PyTorch finds no CUDA device. Install a CUDA build, or use cpu.")
    return torch.device(name)


def as_tensor(array: Array) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array, np.float32))
    return tensor if _accelerator is None else tensor.to(_accelerator)


def as_array(tensor: Tensor) -> Array:
    """On the CPU it shares the tensor's memory."""
    return tensor.numpy(force=True)


def normal(shape: tuple[int, ...], random: np.random.Generator) -> Tensor:
    """From NumPy, so that a seed means the same on every device."""
    return as_tensor(random.standard_normal(shape, np.float32))
