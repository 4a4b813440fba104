"""Lets a guard give its finding from where no exception can be raised, as in a signal handler."""

import os
from collections.abc import Callable
from typing import NoReturn

from optest.model.results import Finding

listeners: list[Callable[[Finding], None]] = []


def die_of(finding: Finding) -> NoReturn:
    try:
        for listener in listeners:
            listener(finding)
    finally:
        os._exit(1)
