"""A real sensor's error terms, from a log of it at rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common import arguments
from ..common.validation import brief
from ..errors import ArgumentError, warn

LEAST_SAMPLES = 256
_LEAST_WINDOWS = 8  # of the longest averaging time
_REWEIGHTINGS = 8
_SIGNIFICANCE = 2.0  # standard errors by which a drift must show
_QUANTIZATION_SLACK = 0.1  # of a step, as a log may have been printed with few digits
_FINEST = 1e-6, 0.01  # of the largest reading, and of their spread: a step under both is that of the number format
_SPIKE, _SPIKE_WINDOW = 20.0, 17  # typical changes from one sample to the next; and samples

Floats = NDArray[np.float64]


def fit_noise(samples: Any, dt: float, truth: Any = 0.0) -> dict[str, tuple[float, ...]]:
    """The `bias`, `noise`, `random_walk` and `resolution` of each channel, as options for a sensor that has this `dt`.

    White noise and drift are told apart by the Allan variance, which the first lowers and the second raises as the
    averaging time grows. A drift that the log is too short to show is 0. The bias is that at the start of the log.

    Args:
        samples: (time, channels) or (time,): at least 256 readings, `dt` s apart, with nothing changing.
        truth: What a perfect sensor would have read, in the samples' unit: one number, or one for each channel.
    """
    log, truths = (
        arguments.numbers(name, given, np.dtype(float)) for name, given in (("samples", samples), ("truth", truth))
    )
    if (step := arguments.numbers("dt", dt, np.dtype(float))).ndim or step <= 0:
        raise ArgumentError(f"dt={brief(dt)}: give the time between samples, in seconds.")
    if log.ndim not in (1, 2) or 0 in log.shape[1:]:
        raise ArgumentError(f"samples has shape {log.shape}; give (time, channels).")
    if len(log) < LEAST_SAMPLES:
        raise ArgumentError(
            f"samples has {len(log)} rows, which is too short to tell noise from drift; "
            f"give at least {LEAST_SAMPLES}, which is {LEAST_SAMPLES * float(step):g} s."
        )
    channels = log.reshape(len(log), -1).T
    if truths.shape not in ((), (1,), (len(channels),)):
        raise ArgumentError(
            f"truth has shape {truths.shape}; give one number, or one for each of {len(channels)} channels."
        )
    steady = [_without_spikes(channel, number) for number, channel in enumerate(channels)]
    level, noise, random_walk, resolution = np.array([_fit_channel(channel) for channel in steady]).T
    if (coarse := np.flatnonzero(noise < resolution / 3)).size:
        warn(
            f"On channels {coarse.tolist()} the noise is under a third of the resolution, which hides it and the bias."
        )
    terms = {"bias": level - truths, "noise": noise, "random_walk": random_walk, "resolution": resolution}
    return {name: tuple(values.tolist()) for name, values in terms.items()}


def _without_spikes(readings: Floats, channel: int) -> Floats:
    changes = abs(np.diff(readings))
    if not changes.any():
        return readings
    limit = _SPIKE * np.median(changes[changes > 0])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(readings, _SPIKE_WINDOW // 2, "reflect"), _SPIKE_WINDOW)
    kept = readings[abs(readings - np.median(windows, axis=1)) <= limit]
    if len(kept) < len(readings):
        warn(
            f"{len(readings) - len(kept)} samples of channel {channel} lie far from their neighbours, and are left out."
        )
    if (abs(np.diff(kept)) > 2 * limit).any():
        warn(
            f"Channel {channel} jumps, so the sensor was not at rest and the fit is wrong. Cut that part from the log."
        )
    return kept


def _fit_channel(readings: Floats) -> tuple[float, float, float, float]:
    resolution, changes = _quantization_step(readings), readings - readings[0]
    if not changes.any():
        return readings[0], 0.0, 0.0, 0.0
    white, drift = _fit_allan_variance(changes)
    noise = np.sqrt(max(white - resolution**2 / 12, 0.0))  # Sheppard's correction: the rounding will be added again
    return readings[0] + _first_level(changes, white, drift), noise, np.sqrt(drift), resolution


def _fit_allan_variance(readings: Floats) -> tuple[float, float]:
    """The variances of white noise and of a step of drift. Over means of m samples, they give an Allan variance of
    white / m + drift (2 m^2 + 1) / (6 m). Each m is weighted by how many such means the log has room for."""
    lengths = 2 ** np.arange(int(np.log2(len(readings) / _LEAST_WINDOWS)) + 1)
    sums = np.append(0.0, np.cumsum(readings))
    measured = np.array([np.mean((sums[2 * m :] - 2 * sums[m:-m] + sums[: -2 * m]) ** 2) / (2 * m**2) for m in lengths])
    laws = np.stack([1 / lengths, (2 * lengths**2 + 1) / (6 * lengths)], axis=1)
    shares = np.sqrt(2 * lengths / len(readings))  # the relative standard errors
    variances = np.array([measured[0], measured[-1] / laws[-1, 1]])
    for _ in range(_REWEIGHTINGS):
        errors = laws @ variances * shares
        variances = np.linalg.lstsq(laws / errors[:, None], measured / errors, rcond=1e-300)[0].clip(0)
    if not variances[1] or np.linalg.norm(variances[1] * laws[:, 1] / errors) < _SIGNIFICANCE:
        return measured[0], 0.0
    return variances[0], variances[1]


def _first_level(readings: Floats, white: float, drift: float) -> float:
    """By a Kalman filter that runs backwards, in its steady state: later samples count for less as the level drifts."""
    gain = 2 / (1 + np.sqrt(1 + 4 * white / drift)) if drift else 0.0
    return float(np.average(readings, weights=(1 - gain) ** np.arange(len(readings))))


def _quantization_step(readings: Floats) -> float:
    """The step that all differences between readings are multiples of, or 0."""
    levels = np.unique(readings)
    gaps = np.diff(levels)
    if not len(gaps) or gaps.min() < min(_FINEST[0] * abs(levels).max(), _FINEST[1] * readings.std()):
        return 0.0
    counts = np.append(0, np.cumsum(np.round(gaps / gaps[gaps < 1.5 * gaps.min()].mean())))
    step, first = np.polyfit(counts, levels, 1)
    return float(step) if abs(levels - first - step * counts).max() < _QUANTIZATION_SLACK * step else 0.0
