"""The array types that every layer shares."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Region = tuple[slice, slice]  # rows and columns, each with its start and stop


class Sliceable(Protocol):
    """Pixels that can be read a region at a time: NumPy, a memory map, Zarr or Dask."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, key: Any) -> Any: ...
