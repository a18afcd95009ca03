"""The planes that the kernels work on.

They have a border of `BORDER` pixels, and `SLACK` more on the right, where the last vector of
windows in a row may run over.
"""

from potdenoise.arrays import Array
from potdenoise.filters.cascade.stage import STRIDES
from potdenoise.kernels.compiled import kernel
from potdenoise.kernels.simd import LANES

BORDER = 2 * max(STRIDES)
SLACK = LANES * max(STRIDES)


def bordered_shape(planes: int, height: int, width: int) -> tuple[int, int, int]:
    return planes, height + 2 * BORDER, width + 2 * BORDER + SLACK


def inside(planes: Array) -> Array:
    return planes[:, BORDER:-BORDER, BORDER : -BORDER - SLACK]


@kernel
def mirror_border(planes: Array, top: int, bottom: int) -> None:
    last_row, last_column = planes.shape[1] - BORDER - 1, planes.shape[2] - SLACK - BORDER - 1
    for plane in range(len(planes)):
        for y in range(top + BORDER, bottom + BORDER):
            source = BORDER + abs(y - BORDER) if y <= last_row else 2 * last_row - y
            if source != y:
                for x in range(planes.shape[2]):
                    planes[plane, y, x] = planes[plane, source, x]
            for step in range(1, BORDER + 1):
                planes[plane, y, BORDER - step] = planes[plane, y, BORDER + step]
                planes[plane, y, last_column + step] = planes[plane, y, last_column - step]


@kernel
def fold_border(planes: Array) -> None:
    """The adjoint of `mirror_border`: each pixel of the border is added to the one it mirrored."""
    last_row, last_column = planes.shape[1] - BORDER - 1, planes.shape[2] - SLACK - BORDER - 1
    for plane in planes:
        for step in range(1, BORDER + 1):
            for x in range(plane.shape[1]):
                plane[BORDER + step, x] += plane[BORDER - step, x]
                plane[last_row - step, x] += plane[last_row + step, x]
        for y in range(BORDER, last_row + 1):
            for step in range(1, BORDER + 1):
                plane[y, BORDER + step] += plane[y, BORDER - step]
                plane[y, last_column - step] += plane[y, last_column + step]
