"""One config file to one ``ParsedModel``. What is wrong with the file is recorded, never raised."""

import codecs
import json
import os
import re
from pathlib import Path

from google.protobuf import json_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.model import Obstacle, ParsedModel
from triton_casebook.configs.source import MAX_BYTES, Source
from triton_casebook.configs.syntax import BadSyntax, TooDeep
from triton_casebook.privacy import hide_config_secrets, shareable_config
from triton_casebook.view.decoding import decode

_OPENS_LIKE_JSON = re.compile(r'\s*+\{\s*+["}]')
_NOT_TEXT = "the file is UTF-32, or UTF-16 that is damaged or has no byte-order mark. Save it as plain UTF-8"


def read_file(file: Path, name: str) -> ParsedModel:
    try:
        with open(file, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            data = stream.read(size) if size <= MAX_BYTES else None
    except OSError as error:
        reason = error.strerror or "it cannot be read"
        if os.path.islink(file) and not os.path.exists(file):
            reason = dead_link_reason(file)
        return _unread(name, file, Obstacle("access", reason))
    if data is None:
        return _unread(name, file, Obstacle("size", f"it is larger than {MAX_BYTES:,} bytes"))
    try:
        text, encoding = decode(data, "surrogateescape")
    except UnicodeDecodeError:
        text, encoding = "\0", "utf-16"
    if "\0" in text[:4]:
        return _unread(name, file, Obstacle("syntax", _NOT_TEXT, 0), Source(""))
    if data.startswith(codecs.BOM_UTF8):
        encoding = "UTF-8 with a byte-order mark"
    if "#" in text and "\r" in text and "\n" not in text:  # to Triton, its first comment never ends
        text, encoding = text.replace("\r", "\n"), "text with CR line ends"
    hide_config_secrets(text, name)
    model = _read_text(text, encoding, name, file)
    if model.obstacle and model.obstacle.kind != "size":
        model.obstacle = model.obstacle._replace(reason=_shareable_reason(model, text))
    return model


def _read_text(text: str, encoding: str, name: str, file: Path) -> ParsedModel:
    if file.suffix == ".json" or _OPENS_LIKE_JSON.match(text):
        return _read_json(text, name, file)
    return read_source(Source(text, encoding), name, file)


def _shareable_reason(model: ParsedModel, text: str) -> str:
    """A parser quotes what it stumbles on. So it is asked again, about the text without its secrets."""
    assert model.file
    again = _read_text(shareable_config(text), "utf-8", model.name, model.file)
    if again.obstacle and _stopping_line(again) == _stopping_line(model):
        return again.obstacle.reason
    return "this value cannot be read; its quotes, or an escape in it, may be wrong"


def _stopping_line(model: ParsedModel) -> int | None:
    offset = model.obstacle.offset if model.obstacle else None
    return model.source.position(offset)[0] if model.source and offset is not None else None


def dead_link_reason(link: Path) -> str:
    return f"it is a link to '{Path(os.readlink(link)).name}', which cannot be reached"


def read_source(source: Source, name: str, file: Path) -> ParsedModel:
    try:
        config = source.parse()
    except TooDeep as error:
        return _unread(name, file, Obstacle("size", str(error)), source)
    except BadSyntax as error:
        return _unread(name, file, Obstacle("syntax", str(error), error.offset), source)
    config.name = config.name or name
    return ParsedModel(name, config, file, source=source)


def _read_json(text: str, name: str, file: Path) -> ParsedModel:
    """The form in which the server's API returns a config. Over gRPC it is wrapped in ``"config"``."""
    obstacle = None
    try:
        fields = json.loads(text)
        if isinstance(fields, dict) and set(fields) == {"config"}:
            fields = fields["config"]
        if not isinstance(fields, dict):
            raise ValueError("it is not one object")
        config = json_format.ParseDict(fields, ModelConfig(), ignore_unknown_fields=True)
    except json.JSONDecodeError as error:
        model = _unread(name, file, Obstacle("json", error.msg, error.pos), Source(text))
    except (json_format.ParseError, ValueError, TypeError, RecursionError) as error:
        model = _unread(name, file, Obstacle("json", _first_sentence(error), 0), Source(text))
    else:
        try:
            json_format.ParseDict(fields, ModelConfig())
        except json_format.ParseError as error:
            obstacle = Obstacle("json-word", _first_sentence(error))
        config.name = config.name or name
        model = ParsedModel(name, config, file, obstacle=obstacle)
    model.is_json = True
    return model


def _first_sentence(error: Exception) -> str:
    return str(error).split("\n")[0][:200].rstrip(".")


def _unread(name: str, file: Path, obstacle: Obstacle, source: Source | None = None) -> ParsedModel:
    return ParsedModel(name, ModelConfig(name=name), file, source=source, readable=False, obstacle=obstacle)
