"""Tensors in .npy, .npz, .safetensors and raw files. Each function raises ValueError."""

import json
import math
import zipfile
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from optest.data.dtypes import DTYPES, Array, DType, dtype_of
from optest.data.npy import DAMAGE
from optest.data.rounding import narrow, widen
from optest.model.files import locate
from optest.model.programs import Shape
from optest.model.tests import DataFile
from optest.syntax.problems import suggest

_RAW = (".bin", ".raw")
SUFFIXES = (".npy", ".npz", ".safetensors", *_RAW)
_SAFETENSORS_DTYPES = {
    **{
        f"{kind[0].upper()}{bits}": f"{kind}{bits}"
        for kind in ("float", "int", "uint")
        for bits in (8, 16, 32, 64)
    },
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    "BOOL": "bool",
}


class _KeyError(ValueError):
    pass


def _is_raw(path: str) -> bool:
    return path.lower().endswith(_RAW)


def _chosen(source: DataFile, keys: Collection[str]) -> str:
    if source.key is None and len(keys) == 1:
        return next(iter(keys))
    if source.key is None or source.key not in keys:
        lack = (
            f"holds {len(keys)} tensors, so add `key`"
            if source.key is None
            else f"has no '{source.key}'"
        )
        raise _KeyError(f"{source.path} {lack}; {suggest(source.key or '', keys)}".rstrip("; "))
    return source.key


def _from_safetensors(source: DataFile) -> Array:
    """Mapped, since a model's file is large. The format's own NumPy reader lacks float8."""
    memory = np.memmap(locate(source.path), np.uint8, "r")
    start = 8 + int.from_bytes(memory[:8].tobytes(), "little")
    header = json.loads(memory[8:start].tobytes())
    entry = header[_chosen(source, [key for key in header if key != "__metadata__"])]
    dtype = DTYPES[_SAFETENSORS_DTYPES[entry["dtype"]]]
    return np.asarray(
        memory[start:][slice(*entry["data_offsets"])].view(dtype.numpy).reshape(entry["shape"])
    )


def _open(source: DataFile) -> Array:
    path, file = source.path, locate(source.path)
    suffix = file.suffix.lower()
    try:
        if suffix == ".safetensors":
            return _from_safetensors(source)
        mapped = file.stat().st_size > 1 << 16
        array = np.load(file, mmap_mode="r" if mapped else None, allow_pickle=False)
        if suffix == ".npz" and not isinstance(array, np.ndarray):
            with array as archive:
                array = archive[_chosen(source, archive.files)]
    except _KeyError:
        raise
    except (*DAMAGE, zipfile.BadZipFile, LookupError, TypeError) as error:
        reason = "it is damaged, or holds objects" if "pickle" in str(error) else error
        raise ValueError(f"{path} is not a {suffix} file of numbers: {reason}") from None
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiubV" or array.dtype.names:
        raise ValueError(f"{path} does not hold one array of real numbers")
    return array


def shape_in_file(source: DataFile) -> Shape | None:
    if source.key is not None and source.path.lower().endswith((".npy", *_RAW)):
        raise ValueError(f"{source.path} holds one tensor, so it has no `key`")
    return None if _is_raw(source.path) else _open(source).shape


def _stored(source: DataFile, shape: Shape, dtype: DType) -> Array:
    path, size = source.path, math.prod(shape)
    if _is_raw(path):
        if (found := locate(path).stat().st_size) != size * dtype.itemsize:
            wanted = f"{dtype.name} {list(shape)} takes {size * dtype.itemsize}"
            raise ValueError(f"{path} holds {found} bytes, but {wanted}")
        return np.fromfile(locate(path), dtype.bits).view(dtype.numpy).reshape(shape)
    array = _open(source)
    if array.shape != shape and (array.ndim != 1 or array.size != size):
        raise ValueError(f"{path} holds the shape {list(array.shape)}, not {list(shape)}")
    if (own := dtype_of(array)) and not own.in_numpy:
        array = array if own == dtype else widen(array)
    elif array.dtype.kind == "V":  # how np.save writes bfloat16 and fp8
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
    if source.bits is not None or _is_raw(source.path):
        return ""
    found = _open(source).dtype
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
    if (value := unheld(array, dtype)) is not None:
        fix = "; for its bits, write `bits: true`" * bool(doubt_about(source, dtype))
        raise ValueError(f"{source.path} holds {value}, which {dtype.name} cannot{fix}")


def unheld(array: Array, dtype: DType) -> float | None:
    """A value of the array that the dtype cannot hold, if there is one."""
    if dtype_of(array) == dtype or not array.size:
        return None
    odd = ~np.isfinite(array) if dtype.is_float else array != np.rint(array)
    usual = array[~odd]
    extremes = [usual.min(), usual.max()] if usual.size else []
    return next(
        (v for v in [*np.unique(array[odd])[:3], *extremes] if not dtype.holds(v.item())), None
    )
