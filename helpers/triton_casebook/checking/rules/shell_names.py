"""Names that the Python backend gives to a shell, or refuses."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import CONFIG
from triton_casebook.configs.environment import KEY
from triton_casebook.configs.findings import EVERY_RELEASE, Severity, joined
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import FieldPath, is_placeholder
from triton_casebook.servers.shell import UnsafePiece, unsafe_pieces
from triton_casebook.versions import KNOWN_FAULTS, NEWEST_MEASURED, advice

_OFTEN_LEFT_ALONE = set("[]{}*?~#!")  # by bash, inside a word


@rule("unsafe-name", "error", CONFIG, scope="folder")
def unsafe_name(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The name of a Python model, or of one of its instance groups, holds a character that a shell reads, as
    `resnet (v2)` does. Before Triton 2.60 the name goes to bash unquoted: the model never loads, and text in
    backticks is run. So do `default_model_filename` and an environment's folder. From 2.60, Triton refuses
    such a name, but takes blanks. Use only letters, digits, `_`, `-` and `.`.

    It is a warning where the name may load: with `[]{}*?~#!` before 2.60, which bash often leaves alone, or
    if that depends on a release that you did not give.
    """
    if not model.runs_in_python or model in context.strays or (model.file is None and model.folder is None):
        return
    shell = KNOWN_FAULTS["shell-reads-names"]
    old, new = f"Triton {shell.span.words(context.triton)}", NEWEST_MEASURED
    refused = (
        unsafe_pieces(model.name, model.config, new) if context.has("names-refused") is not False else []
    )
    read = unsafe_pieces(model.name, model.config) if context.may_have("shell-reads-names") else []
    for piece in {(each.place, each.text): each for each in (*refused, *read)}.values():
        if is_placeholder(piece.text) and not (piece.place == "name" and model.folder):
            continue
        is_refused = any(each[:2] == piece[:2] for each in refused)
        breaks_bash = bool(read) and not _OFTEN_LEFT_ALONE.issuperset(piece.characters)
        effects = [f"{old} hands it to bash unquoted"] * bool(read)
        effects += [f"{'later releases refuse' if read else 'Triton refuses'} it"] * is_refused
        fails = (is_refused and breaks_bash) if context.triton is None else (is_refused or breaks_bash)
        severity: Severity = "error" if fails else "warning"
        what = f"The path in {KEY}" if piece.place == KEY else f"The {piece.place} '{piece.text}'"
        characters = joined([repr(letter) for letter in piece.characters])
        yield Problem(
            _place(model, piece),
            f"{what} holds {characters}. {', and '.join(effects)}.",
            advice("shell-reads-names", context.triton, model="it"),
            severity,
            versions=EVERY_RELEASE if is_refused else shell.affected,
            subject=piece.place,
        )


def _place(model: ParsedModel, piece: UnsafePiece) -> FieldPath:
    if piece.place == "instance_group.name":
        return "instance_group", [group.name for group in model.config.instance_group].index(piece.text)
    return model.parameter_path(KEY) if piece.place == KEY else (piece.place,)
