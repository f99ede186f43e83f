"""The small interface through which sensors show themselves. They import no renderer."""

from typing import Any, Protocol

from numpy.typing import NDArray


class Canvas(Protocol):
    """Arrays have one row for each environment in `envs`, in that environment's own world coordinates."""

    envs: NDArray[Any] | None  # what to pass as `envs_idx`; None in a scene without a batch

    def arrows(self, origins: NDArray[Any], vectors: NDArray[Any], color: tuple[float, ...]) -> None:
        """Both are (environments, n, 3), m. A zero vector draws nothing."""

    def markers(self, centers: NDArray[Any], radii: NDArray[Any], color: tuple[float, ...] | NDArray[Any]) -> None:
        """Spheres: (environments, n, 3) and (environments, n), m. A zero radius draws nothing. There is one colour, or
        (environments, n, 4)."""
