"""Tensors in .npy and raw .bin files. Each function raises ValueError with the cause."""

import math
from functools import lru_cache

import numpy as np

from optest.data.dtypes import Array, DType, dtype_of
from optest.data.npy import DAMAGE
from optest.data.rounding import narrow
from optest.model.files import locate
from optest.model.programs import Shape
from optest.model.tests import DataFile


def is_npy(path: str) -> bool:
    return path.lower().endswith(".npy")


def _open_npy(path: str) -> Array:
    file = locate(path)
    try:
        mapped = file.stat().st_size > 1 << 16
        array = np.load(file, mmap_mode="r" if mapped else None, allow_pickle=False)
    except DAMAGE as error:
        reason = "it is damaged, or holds objects" if "pickle" in str(error) else error
        raise ValueError(f"{path} is not a .npy file of numbers: {reason}") from None
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiubV" or array.dtype.names:
        raise ValueError(f"{path} does not hold one array of real numbers")
    return array


def shape_in_file(path: str) -> Shape | None:
    return _open_npy(path).shape if is_npy(path) else None


def _stored(source: DataFile, shape: Shape, dtype: DType) -> Array:
    path, size = source.path, math.prod(shape)
    if not is_npy(path):
        if (found := locate(path).stat().st_size) != size * dtype.itemsize:
            wanted = f"{dtype.name} {list(shape)} takes {size * dtype.itemsize}"
            raise ValueError(f"{path} holds {found} bytes, but {wanted}")
        return np.fromfile(locate(path), dtype.bits).view(dtype.numpy).reshape(shape)
    array = _open_npy(path)
    if array.shape != shape and (array.ndim != 1 or array.size != size):
        raise ValueError(f"{path} holds the shape {list(array.shape)}, not {list(shape)}")
    if array.dtype.kind == "V":  # how np.save writes bfloat16 and fp8
        if dtype.in_numpy or array.itemsize != dtype.itemsize:
            raise ValueError(f"{path} holds raw {array.itemsize}-byte values, not {dtype.name}")
        array = array.view(dtype.numpy)
    elif source.bits and dtype_of(array) != dtype:
        if array.dtype.kind not in "ui" or array.itemsize != dtype.itemsize:
            wanted = f"the bits of {dtype.name} are {np.dtype(dtype.bits).name}"
            raise ValueError(f"{path} holds {array.dtype.name}, but {wanted}")
        array = array.astype(array.dtype.newbyteorder("="), copy=False).view(dtype.numpy)
    return array.reshape(shape)


@lru_cache(maxsize=256)
def doubt_about(source: DataFile, dtype: DType) -> str:
    """A warning where the file looks like the bits of a narrow float, and the case does not say."""
    if source.bits is not None or not is_npy(source.path):
        return ""
    found = _open_npy(source.path).dtype
    if not (dtype.is_float and found.kind in "ui" and found.itemsize == dtype.itemsize <= 2):
        return ""
    read = f"{source.path} holds {found.name}, which is read as whole numbers"
    return f"{read}; write `bits: true` if it is {dtype.name}'s bits, else `bits: false`"


def load_file(source: DataFile, shape: Shape, dtype: DType) -> Array:
    array = _stored(source, shape, dtype)
    return array if dtype_of(array) == dtype else narrow(array, dtype)


@lru_cache(maxsize=256)
def check_file(source: DataFile, shape: Shape, dtype: DType) -> None:
    array = _stored(source, shape, dtype)
    if dtype_of(array) == dtype or not array.size:
        return
    odd = ~np.isfinite(array) if dtype.is_float else array != np.rint(array)
    usual = array[~odd]
    extremes = [usual.min(), usual.max()] if usual.size else []
    for value in [*np.unique(array[odd])[:3], *extremes]:
        if not dtype.holds(value.item()):
            fix = "; for its bits, write `bits: true`" * bool(doubt_about(source, dtype))
            raise ValueError(f"{source.path} holds {value}, which {dtype.name} cannot{fix}")
