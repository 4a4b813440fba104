"""`optest schema` and `optest completion`, which help editors and shells."""

import json
import pkgutil

import click
from click.shell_completion import get_completion_class

_SCHEMAS = {
    "cases": "optest.tools.schema.cases:case_schema",
    "backend": "optest.tools.schema.backends:backend_schema",
    "known": "optest.tools.schema.cases:known_schema",
}


@click.command()
@click.argument("kind", type=click.Choice(list(_SCHEMAS)), default="cases")
def schema(kind: str) -> None:
    """Print the JSON Schema of case files, backend files or known-failure files.

    \b
    Example:
      optest schema > cases.schema.json
    """
    click.echo(json.dumps(pkgutil.resolve_name(_SCHEMAS[kind])(), indent=1))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete optest's commands.

    \b
    Example:
      eval "$(optest completion bash)"
    """
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(context.find_root().command, {}, "optest", "_OPTEST_COMPLETE").source())
