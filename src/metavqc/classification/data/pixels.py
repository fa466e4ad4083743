"""The layout of an image's axes, and its centre crop and mean pooling."""

import numpy as np

from metavqc.errors import UserError

_MOST_COLOURS, _MOST_BANDS = 4, 16


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def refuse_volumes(shape: tuple[int, ...], what: str) -> None:
    """A third axis is one of channels if it is short, and otherwise a volume's depth."""
    axes = squeezed(shape)
    if len(axes) == 3:
        bands = axes[2] <= _MOST_BANDS and axes[2] < min(axes[:2])
        if bands or min(axes[0], axes[2]) <= _MOST_COLOURS:
            return
    if len(axes) >= 3:
        raise UserError(
            f"{what} holds 3D volumes of shape {shape}, and only 2D images can be read; "
            "take a slice or a projection of each"
        )


def as_images(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """[images, height, width, channels] from flat images with channels last or, if few, first."""
    shape = squeezed(shape)
    if len(shape) == 3 and shape[0] <= _MOST_COLOURS < shape[2]:
        return np.ascontiguousarray(rows.reshape(len(rows), *shape).transpose(0, 2, 3, 1))
    height, width, *_ = (*shape, 1, 1)
    return rows.reshape(len(rows), height, width, -1)


def reduced(images: np.ndarray, crop: int, pool: int) -> np.ndarray:
    """The central `crop` × `crop` pixels, averaged in a `pool` × `pool` grid. 0 skips a step."""
    height, width = images.shape[1:3]
    if max(crop, pool) > min(height, width):
        raise UserError(f"images of {height} × {width} pixels are smaller than `crop` or `pool`")
    if crop:
        top, left = (height - crop) // 2, (width - crop) // 2
        images = images[:, top : top + crop, left : left + crop]
    for axis in (1, 2) if pool else ():
        # Cells differ by a pixel where the grid does not divide the image.
        bounds = np.arange(pool + 1) * images.shape[axis] // pool
        sizes = np.diff(bounds).reshape(-1, *[1] * (3 - axis))
        images = np.add.reduceat(images, bounds[:-1], axis) / sizes
    return images
