"""Other helpers that scripts written for Genesis import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arguments import as_array
from ..loaders.files import assets_folder, search

__all__ = ["get_assets_dir", "tensor_to_array"]


def get_assets_dir() -> str:
    """The folder of the bundled files; or of Genesis's, if `python -m genesis_sensors run` has found them."""
    return str(search.folder or assets_folder())


def tensor_to_array(x: Any, dtype: Any = None) -> NDArray[Any]:
    """A tensor, from any device, as a NumPy array."""
    return np.asarray(as_array("x", x), dtype)
