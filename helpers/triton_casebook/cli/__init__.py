"""The ``triton-casebook`` command. Modules here parse arguments and print; they import the work lazily."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from triton_casebook import slim
from triton_casebook.cases import CASE_NAMES
from triton_casebook.cli.terminal import tolerate_any_encoding
from triton_casebook.errors import CasebookError
from triton_casebook.view.text import plain_lines

# Each command is a module of this package with a function of the same name.
_GROUPS = {
    "Diagnose your own fault": (
        *("explain", "check", "fix", "probe", "stacks"),
        *("rehearse", "reduce", "order", "trace"),
    ),
    "Run the cases": ("lab", "reproduce", "bisect", "show", "fetch", "export-models", "gpu-check"),
    "Write the site": ("report", "refresh"),
}
_IN_SLIM = ("explain", "check", "fix", "probe", "stacks", "order", "trace", "show")


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _GROUPS.items():
            rows = [(name, self.commands[name].get_short_help_str(200)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def _print_version(asked: bool) -> None:
    if asked:
        from triton_casebook.bundled import own_version

        print(f"triton-casebook {own_version()}")
        raise typer.Exit


def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Reproduce, explain and fix faults of NVIDIA's Triton Inference Server."""
    if context.invoked_subcommand not in _IN_SLIM:
        slim.require_full("the notebooks' libraries and data")


def _app(words: Sequence[str]) -> typer.Typer:
    """If the words start with a command, the others are left out, since building them takes time."""
    app = typer.Typer(
        cls=_GroupedCommands,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    commands = [name for names in _GROUPS.values() for name in names]
    for command in words[:1] if words and words[0] in commands else commands:
        name = command.replace("-", "_")
        app.command(command)(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    return app


def _refuse_split_header(words: Sequence[str]) -> None:
    """The parser's own error would repeat the rest of an unquoted header, which is the secret."""
    spread = [
        part for word in words for part in (word.split("=", 1) if word.startswith("--header=") else [word])
    ]
    for option, following in zip(spread, spread[2:], strict=False):
        if option == "--header" and not following.startswith("--") and following not in CASE_NAMES:
            raise CasebookError(
                "A word follows the value of --header. Put it in quotes: --header 'NAME: VALUE'."
            )


def main() -> None:
    tolerate_any_encoding()
    # Stopping the command by `kill` or a time limit cleans up as Ctrl-C does, uploaded models included.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _refuse_split_header(sys.argv[1:])
        _app(sys.argv[1:])(prog_name="triton-casebook")
    except SystemExit as stop:
        if stop.code == 130:
            print("interrupted", file=sys.stderr)
        raise
    except Exception as error:
        cause = _known_cause(error)
        if cause is None and os.environ.get("TRITON_CASEBOOK_DEBUG"):
            raise
        unexpected = (
            f"unexpected {type(error).__name__}: {error}\n"
            "Set TRITON_CASEBOOK_DEBUG=1 for a traceback, and please report it."
        )
        print(plain_lines(f"error: {cause or unexpected}"), file=sys.stderr)
        sys.exit(2)


def _known_cause(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, CasebookError | OSError):
        return str(error)
    if isinstance(error, RuntimeError) and "home directory" in str(error):
        return "A path starts with ~, and there is no such home folder. Give the full path."
    return slim.advice(error)
