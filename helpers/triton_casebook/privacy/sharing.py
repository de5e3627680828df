"""A config, or a diff of configs, as it may be shared."""

import re
from collections.abc import Collection

from triton_casebook.privacy import allowed
from triton_casebook.privacy.config_text import Piece, pieces
from triton_casebook.privacy.redactor import Redactor, hide_value, keep

_MAY_BE_ECHOED = re.compile(r"param|metric_?[tT]ags|string_?[vV]alue|_file\b|File\b|op_?[lL]ibrary")
_NAME = re.compile(r"""\b(?:model_)?name"?\s*+:\s*+["']([\w.-]++)["']""")
_HUNK = re.compile(
    r"(^@@ -\d[\d, +]*@@).*\n((?:(?!--- .*\n\+\+\+ )(?:[ +\\-].*|\r?)(?:\n|\Z))*+)", re.MULTILINE
)


def shareable_config(text: str, models: Collection[str] = ()) -> str:
    """``text`` with only what the allow-list names. Every line keeps its number, and what parsed still does.

    It may be protobuf text, JSON, a template, a text that does not parse, or some lines of one of these. A
    parameter that names one of ``models`` stays. From now on, ``scrub`` also hides the withheld values.
    """
    keep(*models)
    found = pieces(text)
    _register(found, models)
    clean = Redactor()
    parts, position = [], 0
    for piece in found:
        is_shared = _is_shared(piece, models)
        for index, (start, end) in enumerate(piece.spans):
            instead = '""' if index else piece.instead or ""
            parts.append((start, end, clean(text[start:end]) if is_shared else instead))
    shared = []
    for start, end, written in sorted(parts):  # a comment may stand between the strings of one value
        shared += [text[position:start], written]
        position = end
    return "".join([*shared, text[position:]])


def shareable_diff(diff: str, models: Collection[str] = ()) -> str:
    """A unified diff of configs. A hunk lacks its surroundings, so more may be withheld than in the files."""

    def shared(hunk: re.Match[str]) -> str:
        lines = hunk[2].split("\n")
        written = list(lines)
        for marks in (" -", " +"):
            side = [index for index, line in enumerate(lines) if line and line[0] in marks]
            text = shareable_config("".join(f"{lines[index][1:]}\n" for index in side), models)
            for index, line in zip(side, text.split("\n"), strict=False):
                written[index] = lines[index][0] + line
        return f"{hunk[1]}\n" + "\n".join(written)

    return _HUNK.sub(shared, diff)


def hide_config_secrets(text: str, *models: str) -> None:
    """From now on, ``scrub`` hides what ``shareable_config`` would withhold, and keeps the models' names."""
    keep(*models)
    if _MAY_BE_ECHOED.search(text):
        _register(pieces(text), models)
    else:  # most configs, and much quicker
        keep(*_NAME.findall(text))


def _register(found: list[Piece], models: Collection[str]) -> None:
    for piece in found:
        if not _is_shared(piece, models):
            hide_value(" ".join(piece.keys[:9]), piece.value)
        elif piece.keys in (["name"], ["model_name"]) and piece.value.replace("-", "_").isidentifier():
            keep(piece.value)


def _is_shared(piece: Piece, models: Collection[str]) -> bool:
    if piece.instead is None:
        return True
    if not piece.keys and not piece.value:
        return False
    key = piece.keys[0] if piece.is_parameter and len(piece.keys) == 1 else ""
    return allowed.is_shared(key, piece.value) or (piece.is_parameter and piece.value in models)
