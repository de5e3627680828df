"""A config against its ONNX graph, after the ONNX Runtime backend's ``onnxruntime.cc``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tritonclient.grpc.model_config_pb2 import DataType

from triton_casebook.checking.context import Context
from triton_casebook.checking.model_files import onnx_graphs
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import CONFIG
from triton_casebook.configs.findings import likely_spelling, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import FieldPath, is_placeholder
from triton_casebook.configs.tensors import type_name
from triton_casebook.versions import parse_version

if TYPE_CHECKING:
    from triton_casebook.configs.onnx_graph import Graph, GraphTensor

_SEQUENCE: FieldPath = ("sequence_batching", 0)
_CONTROL_TYPES = {
    "int32_false_true": "TYPE_INT32",
    "fp32_false_true": "TYPE_FP32",
    "bool_false_true": "TYPE_BOOL",
}
_BF16_SINCE, _SCALARS_SINCE = parse_version("26.03"), parse_version("23.10")  # read from source


class _Use(NamedTuple):
    """One place where the config names a tensor of the graph."""

    at: FieldPath
    role: str
    name: str
    kind: str  # its type, or empty
    entry: Any = None  # the config's input or output


@rule("onnx-mismatch", "error", CONFIG, scope="folder")
def onnx_mismatch(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The config does not fit the graph of an ONNX file that is served, so the model does not load.

    - Each input of the graph is fed once: by an `input`, a `batch_input`, a sequence control or a state. An
      input that has an initializer need not be, and only such a one may be `optional`, in a model that does
      not batch.
    - Names and types are the graph's. All of the graph's inputs and outputs are tensors, listed or not.
    - With `max_batch_size` above 0, the graph's first dimension is variable, and `dims` leave it out.
    - An input's `dims`, or its `reshape`, may fix a size that the graph leaves open. An output's must be the
      graph's exactly, with -1 where it varies. A scalar has `dims: [1]`.
    - A config that lists no inputs, or no outputs, gets a batch dimension if the graph allows one.

    A wrong name or type in a state or a `batch_input` loads, and fails every request. ONNX Runtime may work
    out a size that ONNX's own inference cannot; a finding that depends on one is info. Operators are not
    checked.
    """
    seen = set()
    for file, graph in onnx_graphs(model, context).items():
        if isinstance(graph, Exception) or model.obstacle:
            continue
        for problem in _Comparison(model, context, file, graph).problems():
            if (key := problem.message.replace(file, "")) not in seen:  # versions are often alike
                seen.add(key)
                if model.config.cc_model_filenames:
                    problem.doubt = "cc_model_filenames may choose another file"
                yield problem


class _Comparison:
    def __init__(self, model: ParsedModel, context: Context, file: str, graph: Graph) -> None:
        self.model, self.config, self.file, self.graph = model, model.config, file, graph
        self.triton = context.triton
        self.completes_inputs = not (self.config.input or self.config.batch_input)
        self.completes = self.completes_inputs or not self.config.output
        self.tensors = [*graph.inputs.items(), *graph.outputs.items()]
        self.fixed = [
            name for name, tensor in self.tensors if tensor.dims is not None and tensor.dims[:1] != (-1,)
        ]
        self.batches: bool | None = self.config.max_batch_size > 0 or (self.completes and not self.fixed)
        is_unknown = any(tensor.dims is None for _, tensor in self.tensors) and not self.fixed
        if not self.config.max_batch_size and self.completes and is_unknown:
            self.batches = None
        if model.readable and not model.knows("max_batch_size"):
            self.batches = None

    def problems(self) -> Iterator[Problem]:
        if others := [(n, t.kind) for n, t in self.tensors if t.kind and not t.kind.startswith("TYPE_")]:
            name, kind = others[0]
            fix = "Export the model with tensors only. For scikit-learn, set the option zipmap to False."
            yield Problem(
                (), f"In {self.file}, '{name}' is of type {kind}, and the backend takes only tensors.", fix
            )
            return
        if self.config.max_batch_size and self.completes and self.fixed:
            yield self.cannot_batch(self.fixed[0], dict(self.tensors)[self.fixed[0]])
            return
        yield from self.completed_types()
        inputs, outputs = list(self.input_uses()), list(self.output_uses())
        yield from self.names(inputs, self.graph.inputs | self.graph.defaults, "input")
        yield from self.names(outputs, self.graph.outputs, "output")
        yield from self.feeding(inputs)
        is_stuck = False
        for uses, offered in (
            (inputs, self.graph.inputs | self.graph.defaults),
            (outputs, self.graph.outputs),
        ):
            for use in uses:
                if (tensor := offered.get(use.name)) and (problem := self.form(use, tensor)):
                    if problem.at != ("max_batch_size",) or not is_stuck:
                        yield problem
                    is_stuck |= problem.at == ("max_batch_size",)

    def input_uses(self) -> Iterator[_Use]:
        for index, each in enumerate(self.config.input):
            yield _Use(("input", index), "input", each.name, _stated(each.data_type), each)
        for index, each in enumerate(self.config.batch_input):
            for name in each.target_name:
                yield _Use(("batch_input", index), "batch_input", name, _stated(each.data_type))
        for index, each in enumerate(self.config.sequence_batching.control_input):
            for control in each.control:
                kinds = (kind for field, kind in _CONTROL_TYPES.items() if getattr(control, field))
                kind = next(kinds, _stated(control.data_type))
                yield _Use((*_SEQUENCE, "control_input", index), "control", each.name, kind)
        for index, each in enumerate(self.config.sequence_batching.state):
            yield _Use((*_SEQUENCE, "state", index), "state input", each.input_name, _stated(each.data_type))

    def output_uses(self) -> Iterator[_Use]:
        for index, each in enumerate(self.config.output):
            yield _Use(("output", index), "output", each.name, _stated(each.data_type), each)
        for index, each in enumerate(self.config.sequence_batching.state):
            yield _Use((*_SEQUENCE, "state", index), "state output", each.output_name, "")

    def completed_types(self) -> Iterator[Problem]:
        completed = [*self.graph.inputs.items()] * self.completes_inputs
        completed += [*self.graph.outputs.items()] * (not self.config.output)
        for name, tensor in completed:
            if tensor.kind and (tensor.kind not in DataType.keys() or self.is_too_new(tensor)):  # noqa: SIM118
                yield self.no_such_type((), name, tensor)

    def is_too_new(self, tensor: GraphTensor) -> bool:
        return tensor.kind == "TYPE_BF16" and self.triton is not None and self.triton < _BF16_SINCE

    def no_such_type(self, at: FieldPath, name: str, tensor: GraphTensor) -> Problem:
        since = f" before Triton {_BF16_SINCE.short}" if self.is_too_new(tensor) else ""
        message = f"In {self.file}, '{name}' is {tensor.kind[5:]}, which the backend does not take{since}."
        return Problem(at, message, "Export the model with a cast to another type.", tensors=(name,))

    def names(self, uses: list[_Use], offered: dict[str, GraphTensor], side: str) -> Iterator[Problem]:
        named = {use.name for use in uses}
        unused = [name for name in offered if name not in named and name not in self.graph.defaults]
        for use in uses:
            if use.name and use.name not in offered and not is_placeholder(use.name):
                meant = unused[0] if len(unused) == 1 else likely_spelling(use.name, unused)
                own = listed(self.graph.inputs if side == "input" else offered) or "none"
                message = (
                    f"The config has the {use.role} '{use.name}', but the {side}s of {self.file} are {own}."
                )
                fix = (
                    f"Write '{meant}', if that is meant."
                    if meant
                    else "Remove it, or use one of those names."
                )
                yield Problem(use.at, message, fix, tensors=(use.name,))

    def feeding(self, uses: list[_Use]) -> Iterator[Problem]:
        """The backend counts the inputs that the config always feeds, and those that the graph needs."""
        fed = set(self.graph.inputs) if self.completes_inputs else set()
        for use in uses:
            is_optional = use.role == "input" and use.entry.optional
            what = f"The {use.role} '{use.name}'"
            if use.name in fed and not is_optional:
                fix = (
                    "List the model's other inputs."
                    if self.completes_inputs
                    else "Name it in one place only."
                )
                yield Problem(use.at, f"{what} feeds an input of {self.file} that is fed already.", fix)
            elif is_optional and use.name in self.graph.inputs:
                message = f"{what} is optional, but {self.file} has no initializer for it, and needs it."
                yield Problem(use.at, message, "Remove optional: true.", tensors=(use.name,))
            elif use.name in self.graph.defaults and not is_optional:
                message = (
                    f"{what} has an initializer in {self.file}, so the backend takes it only as optional."
                )
                yield Problem(use.at, message, "Remove it, or write optional: true.", tensors=(use.name,))
            elif is_optional and (self.batches or use.entry.allow_ragged_batch):
                message = (
                    f"{what} is optional, which the ONNX Runtime backend refuses in a model that batches."
                )
                yield Problem(use.at, message, "Remove that input, or write max_batch_size: 0.")
            fed |= {use.name} & self.graph.inputs.keys()
        are_all_known = all(use.name in self.graph.inputs or use.name in self.graph.defaults for use in uses)
        lacking = [name for name in self.graph.inputs if name not in fed]
        if lacking and are_all_known and self.model.knows("input"):
            message = f"{self.file} needs the input {listed(lacking)}, which the config lacks."
            tensor = self.graph.inputs[lacking[0]]
            fix = f"Declare it. '{lacking[0]}' is {tensor.kind}, with dims {self.written(tensor.dims or ())}."
            yield Problem(("input",), message, fix, tensors=tuple(lacking))

    def form(self, use: _Use, tensor: GraphTensor) -> Problem | None:
        """What is wrong with a tensor's type, or else with its shape."""
        if tensor.kind and (tensor.kind not in DataType.keys() or self.is_too_new(tensor)):  # noqa: SIM118
            return self.no_such_type(use.at, use.name, tensor)
        if use.kind and tensor.kind and use.kind != tensor.kind:
            message = (
                f"The config says that the {use.role} '{use.name}' is {use.kind}, but in {self.file} it is "
                f"{tensor.kind}"
            )
            shape = self.shape(use, tensor)
            more = f" {shape.message}" if shape and not shape.doubt else ""
            fix = f"Make it {tensor.kind}." + (f" {shape.fix}" if shape and more else "")
            return Problem(use.at, f"{message}.{more}", fix, tensors=(use.name,))
        return self.shape(use, tensor)

    def shape(self, use: _Use, tensor: GraphTensor) -> Problem | None:
        if tensor.dims is None or self.batches is None:
            return None
        if use.role == "control" and tensor.dims[self.batches :] != (1,):
            message = f"The control '{use.name}' has the shape {list(tensor.dims)} in {self.file}."
            return Problem(use.at, message, f"Export it with the shape {[-1] * self.batches + [1]}.")
        declared = self.model.declared(use.role, reshaped=True).get(use.name) if use.entry else None
        if declared is None or declared.dims is None:
            return None
        if use.role == "output" and any(use.name in each.target_name for each in self.config.batch_output):
            return None
        start = f"The {use.role} '{use.name}' has the shape {list(tensor.dims)} in {self.file}"
        if use.role == "input" and use.entry.allow_ragged_batch:
            fix = "Export it with the shape [-1], or remove allow_ragged_batch."
            return None if tensor.dims == (-1,) else Problem(use.at, f"{start}, but is ragged.", fix)
        if not tensor.dims:
            return self.scalar(use, declared.dims)
        if self.batches and tensor.dims[0] != -1:
            return self.cannot_batch(use.name, tensor)
        ours = (-1,) * self.batches + declared.dims
        differing = {
            place
            for place, (size, theirs) in enumerate(zip(ours, tensor.dims, strict=False))
            if size != theirs and (theirs != -1 or use.role == "output")
        }
        if len(ours) == len(tensor.dims) and not differing:
            return None
        batch = ""
        if self.batches:
            batch = ", with the batch dimension" + " that auto-complete adds" * (
                not self.config.max_batch_size
            )
        field = "reshape's shape" if use.entry.HasField("reshape") else "dims"
        is_unsure = len(ours) == len(tensor.dims) and differing <= tensor.unsure
        return Problem(
            use.at,
            f"{start}, but {list(ours)} in the config{batch}.",
            f"Make its {field} {self.written(tensor.dims, field)}.",
            doubt="ONNX Runtime may work out a size that the file leaves open" if is_unsure else "",
            tensors=(use.name,),
        )

    def scalar(self, use: _Use, dims: Sequence[int]) -> Problem | None:
        start = f"The {use.role} '{use.name}' is a scalar in {self.file}, or has no stated shape"
        if self.triton is not None and self.triton < _SCALARS_SINCE and (dims or self.batches):
            message = f"{start}. The backend takes that from Triton {_SCALARS_SINCE.short}."
            return Problem(use.at, message, "Upgrade, or export it with a shape.", tensors=(use.name,))
        if set(dims) - {1}:
            fix = "Write dims: [1], or export it with its shape."
            return Problem(
                use.at, f"{start}, but has the dims {list(dims)} in the config.", fix, tensors=(use.name,)
            )
        return None

    def cannot_batch(self, name: str, tensor: GraphTensor) -> Problem:
        return Problem(
            ("max_batch_size",),
            f"max_batch_size is {self.config.max_batch_size}, but '{name}' has the shape "
            f"{list(tensor.dims or ())} in "
            f"{self.file}, with no variable first dimension.",
            "Export the model with a dynamic first axis. Or write max_batch_size: 0, and the whole shapes "
            "as dims.",
            tensors=(name,),
        )

    def written(self, shape: tuple[int, ...], field: str = "dims") -> str:
        """The graph's shape, as a config has to write it."""
        dims = list(shape[bool(self.batches) :])
        if dims or field != "dims":
            return str(dims)
        return "[1], with reshape: { shape: [] }" if self.batches else "[1]"


def _stated(data_type: int) -> str:
    return type_name(data_type) if data_type else ""
