"""How much memory this process uses."""

import psutil


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6
