"""The golden file: a .npz that plain `np.load` opens without pickle.

`format_version` is an integer, and `index` is JSON that lists each test's id, fingerprint and
tensors. A tensor is the array `<fingerprint>/inputs/<name>` or `<fingerprint>/outputs/<name>`;
bfloat16 and fp8 are stored as unsigned bits, with the dtype's name in the index.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from optest.data.dtypes import DTYPES, Array
from optest.data.npy import DAMAGE
from optest.frozen import frozen
from optest.model.files import ordinary, replacing
from optest.syntax.problems import InputError, Problem

FORMAT_VERSION = 1
USUAL_OWNER = ""
"""Stands for the case file at the same place under the `cases` beside `golden`."""
_SIDES = ("inputs", "outputs")


@frozen
class Golden:
    id: str
    """The test's id without its file."""
    fingerprint: str
    inputs: dict[str, Array]
    outputs: dict[str, Array]
    owners: frozenset[str] = frozenset([USUAL_OWNER])
    """The case files that use it, as paths from the golden file's folder."""


class DamagedGoldenError(InputError):
    pass


def damaged(path: Path, cause: str) -> DamagedGoldenError:
    fix = "restore it, or write it anew with `optest gen-golden --force`"
    return DamagedGoldenError(Problem(str(path), 0, f"the golden file is damaged: {cause}", fix))


def read_archive(path: Path) -> dict[str, Golden]:
    """By fingerprint. Empty where there is no such file."""
    try:
        content = ordinary(path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(Problem(str(path), 0, f"cannot be read: {error.strerror}")) from None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if (version := int(_member(archive, "format_version"))) > FORMAT_VERSION:
                cause = f"golden format {version} is newer than this optest's {FORMAT_VERSION}"
                raise InputError(Problem(str(path), 0, cause, "upgrade optest"))
            index = json.loads(str(_member(archive, "index")))
            return {entry["fingerprint"]: _golden(archive, entry) for entry in index}
    except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, str(error) or type(error).__name__) from None


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    # Read whole, since only then is the checksum checked.
    content = io.BytesIO(archive.read(name + ".npy"))
    array: Array = np.lib.format.read_array(content, allow_pickle=False)
    return array


def _golden(archive: zipfile.ZipFile, entry: dict[str, Any]) -> Golden:
    sides: list[dict[str, Array]] = [{}, {}]
    for side, tensors in zip(_SIDES, sides, strict=True):
        for name, dtype_name in entry[side].items():
            array, dtype = (
                _member(archive, f"{entry['fingerprint']}/{side}/{name}"),
                DTYPES[dtype_name],
            )
            if array.dtype != (dtype.numpy if dtype.in_numpy else dtype.bits):
                raise ValueError(f"{name} is {array.dtype}, not {dtype_name}")
            tensors[name] = array.view(dtype.numpy)
    owners = frozenset(map(str, entry.get("owners", [USUAL_OWNER])))
    return Golden(entry["id"], entry["fingerprint"], sides[0], sides[1], owners)


def write_archive(path: Path, goldens: Iterable[Golden]) -> None:
    """The same goldens always give the same bytes: there is no timestamp and no compression."""
    index = []
    arrays: dict[str, Array] = {}
    for golden in sorted(goldens, key=lambda golden: (golden.id, golden.fingerprint)):
        entry: dict[str, Any] = {"id": golden.id, "fingerprint": golden.fingerprint}
        for side, tensors in zip(_SIDES, (golden.inputs, golden.outputs), strict=True):
            entry[side] = {name: array.dtype.name for name, array in tensors.items()}
            for name, array in tensors.items():
                dtype = DTYPES[array.dtype.name]
                stored = array if dtype.in_numpy else array.view(dtype.bits)
                arrays[f"{golden.fingerprint}/{side}/{name}"] = np.asarray(stored, order="C")
        if golden.owners != {USUAL_OWNER}:
            entry["owners"] = sorted(golden.owners)
        index.append(entry)
    header = {
        "format_version": np.array(FORMAT_VERSION, "<i8"),
        "index": np.array(json.dumps(index)),
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in (header | arrays).items():
            with archive.open(zipfile.ZipInfo(name + ".npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
