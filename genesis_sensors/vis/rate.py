"""The report that `ProfilingOptions(show_FPS=True)` asks for."""

import time

from ..errors import logger

REPORT_EVERY = 1.0  # s


class RateReport:
    def __init__(self, n_envs: int) -> None:
        self._n_envs, self._steps, self._since = n_envs, 0, time.perf_counter()

    def after_step(self) -> None:
        self._steps += 1
        now = time.perf_counter()
        if now - self._since > REPORT_EVERY:
            rate = self._steps / (now - self._since)
            in_all = f", {rate * self._n_envs:,.0f} in all {self._n_envs} environments" if self._n_envs > 1 else ""
            logger.info("%s steps a second%s.", f"{rate:,.1f}", in_all)
            self._steps, self._since = 0, now
