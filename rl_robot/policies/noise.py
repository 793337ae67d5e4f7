"""Streams of standard normal noise, white or correlated in time."""

import math
from collections.abc import Iterator

import numpy as np

from rl_robot.core.arrays import Array

WHITE_BLOCK, COLOURED_BLOCK = 64, 1024  # steps drawn at a time


def noise_stream(
    size: int, correlation: float, exponent: float, random: np.random.Generator
) -> Iterator[Array]:
    """Coloured if `exponent` is not zero; else Ornstein-Uhlenbeck, of which white is a case."""
    while exponent:
        yield from coloured_noise(COLOURED_BLOCK, size, exponent, random)
    noise, renewal = random.standard_normal(size), math.sqrt(1 - correlation**2)
    while True:
        for fresh in random.standard_normal((WHITE_BLOCK, size)):
            noise = correlation * noise + renewal * fresh if correlation else fresh
            yield noise


def coloured_noise(steps: int, size: int, exponent: float, random: np.random.Generator) -> Array:
    """(steps, size), with the power 1 / frequency^exponent: white noise, filtered by FFT."""
    gains = np.maximum(np.abs(np.fft.fftfreq(steps)), 1 / steps) ** (-exponent / 2)
    gains /= np.sqrt(np.mean(gains**2))
    spectrum = np.fft.fft(random.standard_normal((size, steps))) * gains
    return np.asarray(np.fft.ifft(spectrum).real.T)
