"""Reads samples and labels from NumPy files and from MNIST's IDX files."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from metavqc.classification.data.features import as_numbers
from metavqc.errors import UserError

SPLITS = ("train", "val", "test")
MAX_ARRAY_BYTES = 2 * 2**30
_DAMAGE = (ValueError, EOFError, zipfile.BadZipFile, zlib.error, gzip.BadGzipFile)


def read_splits(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Samples and labels of each split of an npz file in MedMNIST's layout."""
    keys = [(f"{split}_images", f"{split}_labels") for split in SPLITS]
    with _open_npz(path) as archive:
        if missing := [key for pair in keys for key in pair if key not in archive.files]:
            held = ", ".join(archive.files) or "nothing"
            raise UserError(f"{path} is missing the key {', '.join(missing)}; it holds {held}")
        splits = [(_member(archive, x, path), _member(archive, y, path)) for x, y in keys]
    train_x, train_y = splits[0]
    for (x_key, y_key), (x, y) in zip(keys, splits, strict=True):
        if x.ndim < 2 or not x.size:
            raise UserError(f"{path}: {x_key} should hold images or rows, not shape {x.shape}")
        if y.ndim not in (1, 2) or len(y) != len(x) or not y.size:
            raise UserError(f"{path}: {x_key} has {len(x)} samples but {y_key} has shape {y.shape}")
        if x.shape[1:] != train_x.shape[1:]:
            raise UserError(f"{path}: {x_key} has shape {x.shape}, train_images {train_x.shape}")
        if y[0].size != train_y[0].size:
            raise UserError(f"{path}: {y_key} has shape {y.shape}, train_labels {train_y.shape}")
        as_numbers(x, f"{x_key} of {path}")
    return splits


def read_unlabelled(path: Path) -> np.ndarray:
    """An npy file's array, or an npz file's `test_images`, `images` or only array."""
    if path.suffix.lower() == ".npy":
        _check_size(path, path.stat().st_size)
        with _readable(path, "npy"), path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    with _open_npz(path) as archive:
        keys = [key for key in ("test_images", "images") if key in archive.files]
        if not keys and len(archive.files) != 1:
            raise UserError(
                f"{path} should hold test_images, images or a single array, "
                f"not {', '.join(archive.files) or 'nothing'}"
            )
        return _member(archive, (keys or archive.files)[0], path)


def read_idx(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    x, y = _idx_array(images, 3), _idx_array(labels, 1)
    if len(x) != len(y):
        raise UserError(f"{images} holds {len(x)} images but {labels} holds {len(y)} labels")
    return x, y


def _idx_array(path: Path, axes: int) -> np.ndarray:
    """Two zero bytes, 8 for uint8, the number of axes, their big-endian lengths, the values."""
    with _readable(path, "IDX"):
        content = gzip.decompress(path.read_bytes())
        if content[:4] != bytes([0, 0, 8, axes]):
            raise ValueError("its header is wrong")
        shape = np.frombuffer(content, ">u4", count=axes, offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * axes).reshape(shape)


@contextmanager
def _readable(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(f"{path} is not a readable {kind} file: {error}") from None


@contextmanager
def _open_npz(path: Path) -> Iterator[np.lib.npyio.NpzFile]:
    with (
        _readable(path, "npz"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        assert archive.zip is not None
        _check_size(path, sum(member.file_size for member in archive.zip.infolist()))
        yield archive


def _member(archive: np.lib.npyio.NpzFile, key: str, path: Path) -> np.ndarray:
    try:
        return np.asarray(archive[key])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise UserError(
            f"{path}: {key} is a pickled array, which could run code when loaded; "
            "save it with a number or text dtype"
        ) from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise UserError(
            f"{path} holds {size / 2**20:,.0f} MiB of arrays, "
            f"past the limit of {MAX_ARRAY_BYTES / 2**20:,.0f} MiB"
        )
