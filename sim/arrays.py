"""The arrays of records that the kernels work on."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Records: TypeAlias = NDArray[Any]
Row: TypeAlias = Any  # one element of `Records`; a kernel reads and writes its fields in place

NONE = -1
index = np.uint32  # an unsigned index needs no test for being negative
WORK_PER_CALL = 4_000_000  # a kernel returns after about this many steps, so that Ctrl-C is seen


def layout(**fields: str) -> np.dtype[np.void]:
    """The type of a record with these fields."""
    return np.dtype(list(fields.items()), align=True)


def records(shape: int | tuple[int, int], kind: np.dtype[np.void], **values: object) -> Records:
    """An array of records whose fields are zero, apart from `values`."""
    array = np.zeros(shape, dtype=kind)
    for name, value in values.items():
        array[name] = value
    return array
