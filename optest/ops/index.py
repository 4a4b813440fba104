"""Which module of the catalogue has each op, so that a short run imports only that one.

`python docs/generate.py` rewrites the index. One that is out of date only costs time.
"""

import json
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

_FOLDER = Path(__file__).with_name("catalogue")
FILE = _FOLDER / "index.json"


@cache
def _stored() -> dict[str, Any]:
    try:
        return dict(json.loads(FILE.read_bytes()))
    except (OSError, ValueError):
        return {}


def module_of(word: str) -> str | None:
    """Where to look first for a folded name or alias."""
    module: str | None = _stored().get("modules", {}).get(word)
    return module


def features() -> list[str] | None:
    """Those of all ops. None where the index is out of date."""
    return _stored()["features"] if is_current() else None


@cache
def is_current() -> bool:
    """Only then does a name that it lacks mean that there is no such op."""
    return _stored().get("sources") == _digest_of_sources()


def _digest_of_sources() -> str:
    digest = xxhash.xxh3_64()
    for folder, names in sorted((folder, names) for folder, _, names in os.walk(_FOLDER)):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb", buffering=0) as source:
                digest.update(source.read().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def render(modules: Mapping[str, str], all_features: Iterable[str]) -> str:
    index = {"sources": _digest_of_sources(), "features": sorted(all_features), "modules": modules}
    return json.dumps(index, indent=0, sort_keys=True) + "\n"
