"""An ONNX file without its weights. They are stepped over, and external data is never opened.

Protobuf's own parser takes a message whole, so the fields that may be large are walked here.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import onnx
from google.protobuf.message import DecodeError

_MOST_FIELDS = 500_000  # nodes, weights and declarations: a few seconds
_MOST_KEPT = 32 << 20
_LARGEST_NODE = 64 << 10  # a larger one holds weights, or a graph
_LARGEST_VALUE = 1 << 10  # shape inference reads small constants, such as a Reshape's target
_LFS_POINTER = b"version https://git-lfs"
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type
_MODEL, _GRAPH, _TENSOR = onnx.ModelProto, onnx.GraphProto, onnx.TensorProto


class NotRead(Exception):
    """Its text says why."""


class Damaged(NotRead):
    def __init__(self) -> None:
        super().__init__("it is cut short, or is no ONNX model")


class _Field(NamedTuple):
    number: int
    start: int  # of its tag
    content: int
    end: int


def read_outline(path: Path) -> onnx.ModelProto:
    """The model. A large initializer keeps its name, type and dims, and a large node is left out."""
    try:
        with path.open("rb") as stream:
            start = stream.read(len(_LFS_POINTER))
            if start == _LFS_POINTER:
                raise NotRead("it is only a Git LFS pointer")
            if start[4:8] == b"ORTM":
                raise NotRead("it is in ONNX Runtime's own format")
            return _Walk(stream).model(os.fstat(stream.fileno()).st_size)
    except DecodeError:
        raise Damaged from None
    except OSError as error:
        raise NotRead(error.strerror or "it cannot be opened") from None


class _Walk:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.fields_seen, self.bytes_kept = stream, 0, 0

    def model(self, size: int) -> onnx.ModelProto:
        model = onnx.ModelProto()
        for field in self.fields(0, size):
            if field.number == _MODEL.GRAPH_FIELD_NUMBER:
                self.graph(field, model.graph)
            elif field.number in (_MODEL.IR_VERSION_FIELD_NUMBER, _MODEL.OPSET_IMPORT_FIELD_NUMBER):
                model.MergeFromString(self.bytes_of(field))
        if not (model.ir_version and model.graph.output):
            raise Damaged
        return model

    def graph(self, whole: _Field, graph: onnx.GraphProto) -> None:
        declarations = (_GRAPH.INPUT_FIELD_NUMBER, _GRAPH.OUTPUT_FIELD_NUMBER, _GRAPH.VALUE_INFO_FIELD_NUMBER)
        for field in self.fields(whole.content, whole.end):
            size = field.end - field.content
            if field.number == _GRAPH.INITIALIZER_FIELD_NUMBER and size > _LARGEST_VALUE:
                self.header(field, graph.initializer.add())
            elif field.number == _GRAPH.SPARSE_INITIALIZER_FIELD_NUMBER:
                for part in self.fields(field.content, field.end):
                    if part.number == onnx.SparseTensorProto.VALUES_FIELD_NUMBER:
                        self.header(part, graph.sparse_initializer.add().values)
            elif field.number in (*declarations, _GRAPH.INITIALIZER_FIELD_NUMBER) or (
                field.number == _GRAPH.NODE_FIELD_NUMBER and size <= _LARGEST_NODE
            ):
                graph.MergeFromString(self.bytes_of(field))

    def header(self, whole: _Field, tensor: onnx.TensorProto) -> None:
        wanted = (_TENSOR.DIMS_FIELD_NUMBER, _TENSOR.DATA_TYPE_FIELD_NUMBER, _TENSOR.NAME_FIELD_NUMBER)
        for field in self.fields(whole.content, whole.end):
            if field.number in wanted:
                tensor.MergeFromString(self.bytes_of(field))
        tensor.data_location = _TENSOR.EXTERNAL  # with no path, so that nothing looks for its values

    def fields(self, position: int, end: int) -> Iterator[_Field]:
        while position < end:
            self.fields_seen += 1
            if self.fields_seen > _MOST_FIELDS:
                raise NotRead(f"it has over {_MOST_FIELDS:,} parts")
            self.stream.seek(position)
            number, wire_type = divmod(self.varint(), 8)
            if number == 0 or wire_type not in (0, 2, *_FIXED_SIZES):
                raise Damaged
            size = _FIXED_SIZES.get(wire_type) or self.varint() * (wire_type == 2)
            field = _Field(number, position, self.stream.tell(), self.stream.tell() + size)
            if field.end > end:
                raise Damaged
            yield field
            position = field.end

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.stream.read(1)
            if not byte:
                break
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                return value
        raise Damaged

    def bytes_of(self, field: _Field) -> bytes:
        self.bytes_kept += field.end - field.start
        if self.bytes_kept > _MOST_KEPT:
            raise NotRead(f"its graph is over {_MOST_KEPT >> 20} MiB without the weights")
        self.stream.seek(field.start)
        return self.stream.read(field.end - field.start)
