"""A plainly written config's values, taken straight from its outline.

Protobuf's text parser is pure Python, and four times slower than the outline. It still reads every config
that has anything unusual in it, and the tests hold the two equal.
"""

import re
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.syntax import Block, Scalar

_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,18}")
_PLAIN_STRING = re.compile(r"[\w ./:,=+-]*", re.ASCII)  # no escape, and nothing that a template uses
_BOOLEANS = {"true": True, "false": False}
_NUMBERS = {
    getattr(FieldDescriptor, f"CPPTYPE_{name}")
    for name in ("INT32", "INT64", "UINT32", "UINT64", "FLOAT", "DOUBLE")
}


class _Unusual(Exception):
    pass


def plain_config(root: Block) -> ModelConfig | None:
    """None if protobuf's own parser has to decide."""
    try:
        return ModelConfig(**_fields(root, ModelConfig.DESCRIPTOR))
    except (_Unusual, KeyError, ValueError, TypeError):
        return None


def _fields(block: Block, schema: Descriptor) -> dict[str, Any]:
    values: dict[str, Any] = {}
    choices = set()
    for entry in block.fields:
        declared = schema.fields_by_name[entry.name]
        inner = declared.message_type
        if not (inner or entry.has_colon):
            raise _Unusual
        items = [_value(item, declared) for item in entry.items]
        if inner and inner.GetOptions().map_entry:
            values.setdefault(entry.name, {}).update((item["key"], item["value"]) for item in items)
        elif declared.is_repeated:
            values.setdefault(entry.name, []).extend(items)
        else:
            choice = declared.containing_oneof or declared
            if entry.is_list or choice.name in choices:
                raise _Unusual
            choices.add(choice.name)
            values[entry.name] = items[0]
    return values


def _value(item: Scalar | Block, declared: FieldDescriptor) -> Any:
    kind = declared.cpp_type
    if isinstance(item, Block):
        if kind == FieldDescriptor.CPPTYPE_MESSAGE:
            return _fields(item, declared.message_type)
    elif item.quoted:
        is_as_written = len(item.text) == item.end - item.start - 2
        if kind == FieldDescriptor.CPPTYPE_STRING and is_as_written and _PLAIN_STRING.fullmatch(item.text):
            return item.text
    elif kind == FieldDescriptor.CPPTYPE_ENUM:
        return declared.enum_type.values_by_name[item.text].number
    elif kind == FieldDescriptor.CPPTYPE_BOOL:
        return _BOOLEANS[item.text]
    elif kind in _NUMBERS and _DECIMAL.fullmatch(item.text):
        return int(item.text)
    raise _Unusual
