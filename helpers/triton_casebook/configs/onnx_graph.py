"""An ONNX model's inputs and outputs, as ONNX Runtime reports them to Triton.

Importing this imports ``onnx``, which takes a while: do so only where there is such a file.
"""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import onnx

from triton_casebook.configs.onnx_file import NotRead, read_outline

_TYPES = {"FLOAT": "FP32", "FLOAT16": "FP16", "DOUBLE": "FP64", "BFLOAT16": "BF16"}
_WORDS = {number: _TYPES.get(word, word) for word, number in onnx.TensorProto.DataType.items()}
_SECONDS = 30  # for the shape inference of one repository
_Shapes = dict[str, list[int | str] | None]
_INFERENCE = Path(__file__).with_name("onnx_inference.py")


class GraphTensor(NamedTuple):
    """``kind`` is the config's word for its type, such as ``TYPE_FP32``, or says that it is no tensor.

    ``dims`` is None where not even their number is known. ``unsure`` has the places of each -1 for which
    ONNX Runtime may work out a size that ONNX's own inference does not.
    """

    kind: str
    dims: tuple[int, ...] | None
    unsure: frozenset[int] = frozenset()


class Graph(NamedTuple):
    inputs: dict[str, GraphTensor]  # those that must be fed
    defaults: dict[str, GraphTensor]  # inputs that have an initializer, and may be fed
    outputs: dict[str, GraphTensor]


def read_graphs(paths: Iterable[Path]) -> dict[Path, Graph | NotRead]:
    found: dict[Path, Graph | NotRead] = {}
    declared: dict[Path, onnx.GraphProto] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            try:
                model = read_outline(path)
            except NotRead as error:
                found[path] = error.with_traceback(None)
                continue
            found[path] = _inputs_of(model)
            declared[path] = onnx.GraphProto(input=model.graph.input, output=model.graph.output)
            Path(scratch, f"{len(declared)}.onnx").write_bytes(model.SerializeToString())
        if declared:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                command = [sys.executable, "-P", str(_INFERENCE), scratch, str(_SECONDS)]
                subprocess.run(command, capture_output=True, timeout=2 * _SECONDS, check=False)
        for number, (path, graph) in enumerate(declared.items(), 1):
            inferred = [_inferred(Path(scratch, f"{number}.{run}")) for run in ("open", "small", "large")]
            read = found[path]
            assert isinstance(read, Graph)
            read.outputs.update(_outputs_of(graph, *inferred))
    return found


def _inferred(file: Path) -> _Shapes:
    graph = onnx.GraphProto.FromString(file.read_bytes() if file.exists() else b"")
    return {each.name: _dims(each) for each in graph.output}


def _inputs_of(model: onnx.ModelProto) -> Graph:
    graph = model.graph
    filled = {each.name for each in graph.initializer} | {
        each.values.name for each in graph.sparse_initializer
    }
    inputs = {each.name: GraphTensor(_kind(each), _sizes(_dims(each) or [])) for each in graph.input}
    defaults = {name: tensor for name, tensor in inputs.items() if name in filled and model.ir_version >= 4}
    return Graph({name: tensor for name, tensor in inputs.items() if name not in filled}, defaults, {})


def _outputs_of(
    graph: onnx.GraphProto, worked_out: _Shapes, small: _Shapes, large: _Shapes
) -> dict[str, GraphTensor]:
    """ONNX Runtime merges what the file states with what it infers. Where they differ, a size is -1."""
    varying = {dim for each in graph.input for dim in _dims(each) or () if isinstance(dim, str) and dim}
    outputs = {}
    for output in graph.output:
        stated, derived = _dims(output), worked_out.get(output.name)
        if stated is None or derived is None:
            stated = derived = derived if stated is None else stated
        if stated is None or derived is None or len(stated) != len(derived):
            outputs[output.name] = GraphTensor(_kind(output), None)
            continue
        tried = enumerate(zip(small.get(output.name) or (), large.get(output.name) or (), strict=False))
        moving = {place for place, (one, other) in tried if type(one) is type(other) is int and one != other}
        dims, unsure = [], set()
        for place, pair in enumerate(zip(stated, derived, strict=True)):
            sizes = {dim for dim in pair if isinstance(dim, int)}
            if not sizes and varying.isdisjoint(pair) and place not in moving:
                unsure.add(place)
            dims.append(sizes.pop() if len(sizes) == 1 else -1)
        outputs[output.name] = GraphTensor(_kind(output), tuple(dims), frozenset(unsure))
    return outputs


def _kind(value: onnx.ValueInfoProto) -> str:
    """Empty where the file states no type."""
    form = value.type.WhichOneof("value") or ""
    if form != "tensor_type":
        return form.removesuffix("_type").replace("_", " ")
    number = value.type.tensor_type.elem_type
    return f"TYPE_{_WORDS.get(number, number)}" if number else ""


def _dims(value: onnx.ValueInfoProto) -> list[int | str] | None:
    """Each a size, or the name of one that varies, which may be empty."""
    if not value.type.tensor_type.HasField("shape"):
        return None
    dims = value.type.tensor_type.shape.dim
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param for dim in dims
    ]


def _sizes(dims: list[int | str]) -> tuple[int, ...]:
    return tuple(dim if isinstance(dim, int) else -1 for dim in dims)
