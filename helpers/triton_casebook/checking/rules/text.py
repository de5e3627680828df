"""A config's text: its syntax, its encoding, and words that Triton does not have."""

from collections.abc import Iterator

from google.protobuf import text_format
from google.protobuf.descriptor import Descriptor
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem, Repair
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import CONFIG
from triton_casebook.configs.findings import Severity
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.syntax import Block
from triton_casebook.configs.words import UnknownWord
from triton_casebook.versions import (
    CONFIG_WORDS_SINCE,
    NEWEST_SCHEMA,
    NEWEST_WHEEL,
    parse_version,
)

_SINCE = {word: parse_version(container) for word, container in CONFIG_WORDS_SINCE.items()}


@rule("syntax-error", "error", CONFIG, scope="folder")
def syntax_error(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The text does not parse. The finding has the line and column where reading stopped; an unclosed brace
    lies further up. Steps that use this model are not compared with it.
    """
    obstacle = model.obstacle
    if obstacle and obstacle.kind in ("syntax", "json") and not model.is_unfilled_template:
        assert model.source and obstacle.offset is not None
        line, column = model.source.position(obstacle.offset)
        message = f"Syntax error at line {line}, column {column}: {obstacle.reason}."
        fix = "Correct the text there. An unclosed brace or bracket may lie further up."
        if model.is_json and not obstacle.offset:
            message, fix = f"This JSON is not a model config: {obstacle.reason}.", "Correct that value."
        yield Problem(obstacle.offset, message, fix)


def _save_as_utf8(model: ParsedModel, context: Context, repair: Repair) -> None:
    repair.rewrite(model, repair.text(model), "Saved as plain UTF-8.")


@rule("encoding", "warning", CONFIG, cure=_save_as_utf8)
def encoding(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The file has a byte-order mark, is UTF-16, or has comments and bare CR line ends. It is checked all the
    same, but Triton cannot parse it until it is saved as plain UTF-8. With `--deployed` it is an error.
    """
    if model.source and (form := model.source.encoding) != "utf-8":
        message = f"The file is saved as {form}. It was checked, but Triton cannot parse it in this form."
        yield Problem((), message, "Save it as plain UTF-8.", "error" if context.deployed else "warning")


def _save_as_text(model: ParsedModel, context: Context, repair: Repair) -> None:
    if model.obstacle:
        repair.give_up(model, "Converting it would drop the word that the schema lacks. Correct that first.")
    else:
        text = text_format.MessageToString(model.config, as_utf8=True, use_short_repeated_primitives=True)
        repair.rewrite(model, text, "Converted from JSON to protobuf's text format.")


@rule("json-config", "error", CONFIG, cure=_save_as_text)
def json_config(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A `.pbtxt` file holds JSON. That is the form in which the server's API returns and takes a config, and
    it is checked like any other. On disk, though, Triton reads only protobuf's text format.
    """
    if model.is_json and model.file and model.file.suffix == ".pbtxt":
        message = "The file holds JSON. It was checked, but on disk Triton reads only protobuf's text format."
        yield Problem((), message, "Run `triton-casebook fix`, which converts it.")


@rule("unknown-field", "error", CONFIG)
def unknown_field(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A field or an enum value is not in Triton's schema, and Triton refuses a word that it does not know. It
    is an error if the word is a misspelling (`max_batchsize`), another tool's name (`TYPE_BYTES`), or a field
    in the wrong place (`format` on an output). Any other word may be newer than the schema that `check`
    knows. It is then info, unless you give `--deployed` or a `--triton` up to 26.07.
    """
    may_be_new = context.triton > NEWEST_SCHEMA if context.triton else not context.deployed
    newest = NEWEST_SCHEMA.named_like(context.triton)
    if model.obstacle and model.obstacle.kind == "json-word":
        doubt = "it may be newer than the schema that check knows" * may_be_new
        message = f"The JSON has a word that is not in the schema: {model.obstacle.reason}."
        yield Problem((), message, "Correct it, or remove it.", doubt=doubt)
    for word in model.source.unknown_words if model.source else ():
        if f"{word.owner}.{word.word}" not in _SINCE:  # or else only the installed tritonclient lacks it
            yield _unknown(word._replace(word=model.quotable(word.word)), may_be_new, newest)


def _unknown(word: UnknownWord, may_be_new: bool, newest: str) -> Problem:
    if word.meant:
        message = (
            f"Triton has no '{word.word}' here, and refuses the config. '{word.meant}' is probably meant."
        )
        return Problem(word.offset, message, f"Write '{word.meant}'.")
    if word.belongs_in:
        homes = " or ".join(word.belongs_in[:3])
        message = f"Triton has no '{word.word}' in this place, and refuses the config."
        return Problem(word.offset, message, f"Remove it, or move it to {homes}. A brace may be misplaced.")
    if may_be_new:
        message = f"'{word.word}' is in no schema up to Triton {newest}, so it was skipped."
        fix = "Triton refuses a word that it does not know: make sure that your release has this one."
        return Problem(word.offset, message, fix, "info")
    message = f"No Triton up to {newest} has '{word.word}', so the config is refused."
    return Problem(word.offset, message, "Remove it. A setting of your own belongs in parameters.")


@rule("newer-field", "error", CONFIG)
def newer_field(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A field or a value came after the release given with `--triton`, which therefore refuses the config.
    Without `--triton`, a word that came after Triton 2.51 is info, or with `--deployed` a warning.
    """
    source, release = model.source, context.triton or NEWEST_WHEEL
    suspects = context.once_per_repository(model, _words_too_new)
    if source is None or not any(word in source.text for word in suspects):
        return
    seen = set()
    for offset, word in _words(source.root, ModelConfig.DESCRIPTOR):
        since = _SINCE.get(word)
        if since and since > release and word not in seen:
            seen.add(word)
            message = f"'{word.partition('.')[2]}' needs Triton {since.short} ({CONFIG_WORDS_SINCE[word]})."
            message += f" Triton {release.name} refuses the config."
            fix = "Remove it, or upgrade." if context.triton else "Give your release with --triton."
            severity: Severity = "error" if context.triton else "warning" if context.deployed else "info"
            yield Problem(offset, message, fix, severity, versions=f"Triton before {since.short}")


def _words_too_new(_: list[ParsedModel], context: Context) -> set[str]:
    release = context.triton or NEWEST_WHEEL
    return {word.partition(".")[2] for word, since in _SINCE.items() if since > release}


def _words(block: Block, schema: Descriptor) -> Iterator[tuple[int, str]]:
    """Each field and enum value as written, with its offset, in the form ``Owner.word``."""
    for entry in block.fields:
        yield entry.start, f"{schema.name}.{entry.name}"
        declared = schema.fields_by_name.get(entry.name)
        for item in entry.items if declared else ():
            if isinstance(item, Block) and declared.message_type:
                yield from _words(item, declared.message_type)
            elif not isinstance(item, Block) and declared.enum_type:
                yield item.start, f"{declared.enum_type.name}.{item.text}"
