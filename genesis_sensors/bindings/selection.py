"""From patterns to a binding's rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError, warn
from .paths import Paths


@dataclass(frozen=True)
class Selection:
    """One row a sensor, by environment, then by pattern, then by link."""

    envs: NDArray[np.int64]
    links: NDArray[np.int32]
    filters: NDArray[np.int32]  # (sensors, filters): links


def select_sensors(
    paths: Paths, may_report: NDArray[np.bool_], sensor_patterns: list[str], filter_patterns: list[str], n_filters: int
) -> Selection:
    if not sensor_patterns:
        raise ArgumentError("sensor_patterns is empty; give at least one pattern.")
    if len(filter_patterns) != len(sensor_patterns) * n_filters:
        raise ArgumentError(
            f"filter_patterns has {len(filter_patterns)} entries; with {len(sensor_patterns)} sensor patterns and "
            f"filters_per_sensor={n_filters} it needs {len(sensor_patterns) * n_filters}."
        )
    matched = np.stack([paths.match("sensor_patterns", pattern) for pattern in sensor_patterns], axis=1)
    envs, pattern_numbers, links = np.nonzero(matched & may_report)
    dropped = _first_paths(paths, matched.any(axis=1) & ~may_report)
    advice = "Give a USD body PhysxContactReportAPI, or leave out the morph's contact_report=False."
    if not len(envs):
        raise ArgumentError(f"No sensor is left, as these bodies do not report contacts: {dropped}. {advice}")
    filters = np.zeros((len(envs), n_filters), np.int32)
    for k, pattern in enumerate(filter_patterns):
        rows = pattern_numbers == k // n_filters
        filters[rows, k % n_filters] = _only_match(paths, pattern, envs[rows])
    if dropped:
        warn(f"These bodies do not report contacts, and are left out of the binding: {dropped}. {advice}")
    return Selection(envs, links.astype(np.int32), filters)


def _only_match(paths: Paths, pattern: str, envs: NDArray[np.int64]) -> NDArray[np.int64]:
    matched = paths.match("filter_patterns", pattern)[envs]
    if len(wrong := np.flatnonzero(matched.sum(axis=1) != 1)):
        raise ArgumentError(
            f"filter_patterns: {pattern!r} matches {matched[wrong[0]].sum()} bodies in environment {envs[wrong[0]]}; "
            "a filter must name one body in its sensor's environment."
        )
    return matched.argmax(axis=1)


def _first_paths(paths: Paths, chosen: NDArray[np.bool_]) -> str:
    """One path for each link that is chosen in some environment."""
    links = np.flatnonzero(chosen.any(axis=0))
    return ", ".join(paths.of(int(chosen[:, link].argmax() * paths.n_links + link)) for link in links)
