"""The schema of backend files."""

from dataclasses import replace

from optest.backends.files.format.keys import ENTRY_KEYS
from optest.syntax.keys import TEXT, Key, Schema, either, one_or_more, record
from optest.tools.schema.parts import document


def backend_schema() -> Schema:
    keys = ENTRY_KEYS | {"name": Key("For reports", TEXT)}
    # `null` takes back a default.
    keys = {name: replace(k, schema=either(k.schema, {"type": "null"})) for name, k in keys.items()}
    kernels = Key("Kernels, with the keys beside them as defaults", one_or_more(record(keys)))
    return document("optest backend", record(keys | {"kernels": kernels}))
