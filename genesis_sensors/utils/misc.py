"""Other helpers that scripts written for Genesis import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arguments import as_array

__all__ = ["tensor_to_array"]


def tensor_to_array(x: Any, dtype: Any = None) -> NDArray[Any]:
    """A tensor, from any device, as a NumPy array."""
    return np.asarray(as_array("x", x), dtype)
