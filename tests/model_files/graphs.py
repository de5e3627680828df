"""Seeded ONNX models with configs that fit them, of which most then get one change."""

import random

import numpy as np
import onnx
from google.protobuf.internal.encoder import _VarintBytes
from onnx import TensorProto, helper, numpy_helper
from tritonclient.grpc import model_config_pb2 as schema

TYPES = {
    TensorProto.FLOAT: schema.TYPE_FP32,
    TensorProto.DOUBLE: schema.TYPE_FP64,
    TensorProto.FLOAT16: schema.TYPE_FP16,
    TensorProto.INT32: schema.TYPE_INT32,
    TensorProto.INT64: schema.TYPE_INT64,
    TensorProto.UINT8: schema.TYPE_UINT8,
    TensorProto.BOOL: schema.TYPE_BOOL,
    TensorProto.STRING: schema.TYPE_STRING,
    TensorProto.BFLOAT16: schema.TYPE_BF16,
}


def tensor(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def onnx_model(inputs, outputs, nodes=None, initializers=(), ir_version=8):
    """By default, each output is the input at its place."""
    if nodes is None:
        nodes = [
            helper.make_node("Identity", [a.name], [b.name]) for a, b in zip(inputs, outputs, strict=False)
        ]
    graph = helper.make_graph(nodes, "g", inputs, outputs, list(initializers))
    return helper.make_model(graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", 13)])


def write_onnx(folder, config, model, file="1/model.onnx"):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    if config is not None:
        (folder / "config.pbtxt").write_text(str(config))
    return folder


def declare(entries, name, kind, shape, batches):
    dims = [dim if isinstance(dim, int) else -1 for dim in shape][batches:]
    entry = entries.add(name=name, data_type=TYPES[kind], dims=dims or [1])
    if batches and not dims:
        entry.reshape.SetInParent()


class Pair:
    """A graph, and a config that fits it."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.batches = pick.random() < 0.6
        self.config = schema.ModelConfig(backend="onnxruntime", max_batch_size=4 * self.batches)
        self.config.instance_group.add(kind=schema.ModelInstanceGroup.KIND_CPU, count=1)
        self.model = onnx_model([], [])
        self.files, self.older = "1/model.onnx", None
        for number in range(pick.randint(1, 3)):
            shape = ["n"] * self.batches + [
                pick.choice([1, 3, 4, f"d{number}{i}"]) for i in range(pick.randint(0, 2))
            ]
            kind = pick.choice(list(TYPES))
            self.wire(f"in{number}", f"out{number}", shape, kind)
            declare(self.config.input, f"in{number}", kind, shape, self.batches)
            declare(self.config.output, f"out{number}", kind, shape, self.batches)
        self.changes = pick.sample(CHANGES, pick.choice([0, 1, 1, 1, 1, 2]))
        for change in self.changes:
            change(self)

    def wire(self, source, target, shape, kind=TensorProto.FLOAT):
        self.model.graph.input.append(tensor(source, shape, kind))
        self.model.graph.output.append(tensor(target, shape, kind))
        self.model.graph.node.append(helper.make_node("Identity", [source], [target]))

    def entry(self):
        entries = [*self.config.input, *self.config.output]
        return self.random.choice(entries) if entries else schema.ModelInput(dims=[1])

    def write(self, folder):
        if self.older:
            write_onnx(folder, None, self.older)
        return write_onnx(folder, self.config, self.model, self.files)


CHANGES = []


def change(function):
    CHANGES.append(function)
    return function


@change
def rename(pair):
    pair.entry().name += "x"


@change
def retype(pair):
    pair.entry().data_type = pair.random.choice(list(TYPES.values()))


@change
def resize(pair):
    dims = pair.entry().dims
    dims[pair.random.randrange(len(dims))] = pair.random.choice([-1, 1, 3, 4])


@change
def add_dimension(pair):
    pair.entry().dims.insert(0, pair.random.choice([-1, 1]))


@change
def reshape(pair):
    entry = pair.entry()
    entry.reshape.shape[:] = entry.dims if pair.random.random() < 0.5 else [1, *entry.dims]
    entry.dims.insert(0, 1)


@change
def toggle_batching(pair):
    pair.config.max_batch_size = 0 if pair.config.max_batch_size else 4


@change
def drop_tensor(pair):
    entries = pair.random.choice([pair.config.input, pair.config.output])
    del entries[-1:]


@change
def leave_to_auto_complete(pair):
    for side in pair.random.choice([["input"], ["output"], ["input", "output"]]):
        pair.config.ClearField(side)
    if pair.random.random() < 0.5:
        pair.config.max_batch_size = 0


@change
def make_optional(pair):
    for entry in pair.config.input[:1]:
        entry.optional = True


@change
def add_initializer(pair):
    size = pair.random.choice([2, 5000])
    pair.wire("w", "w_out", [size])
    pair.model.graph.initializer.append(numpy_helper.from_array(np.ones(size, np.float32), "w"))
    pair.model.ir_version = pair.random.choice([3, 8, 8])
    if pair.random.random() < 0.7:
        pair.config.input.add(
            name="w", data_type=schema.TYPE_FP32, dims=[size], optional=pair.random.random() < 0.7
        )


@change
def restate_output(pair):
    """The file says less than, or other than, what inference finds."""
    stated = pair.model.graph.output[0].type.tensor_type
    if not stated.shape.dim or pair.random.random() < 0.3:
        stated.ClearField("shape")
    else:
        dim, new = pair.random.choice(stated.shape.dim), pair.random.choice(["other", 3, 7])
        setattr(dim, "dim_param" if new == "other" else "dim_value", new)
    for entry in pair.config.output[: pair.random.randint(0, 1)]:
        entry.dims[-1] = pair.random.choice([-1, 3, 7])


@change
def shapeless_input(pair):
    pair.model.graph.input[0].type.tensor_type.ClearField("shape")


@change
def add_sequence_output(pair):
    graph = pair.model.graph
    graph.input.append(tensor("item", [2]))
    graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "item"))
    graph.node.append(helper.make_node("SequenceConstruct", ["item"], ["items"]))
    graph.output.append(helper.make_tensor_sequence_value_info("items", TensorProto.FLOAT, [2]))


@change
def add_control(pair):
    pick = pair.random
    control = pair.config.sequence_batching.control_input.add(name="START").control.add()
    if pick.random() < 0.5:
        control.fp32_false_true[:] = [0, 1]
    else:
        control.kind, control.data_type = control.CONTROL_SEQUENCE_CORRID, schema.TYPE_INT64
    if pick.random() < 0.8:
        kind = pick.choice([TensorProto.FLOAT, TensorProto.INT64])
        pair.wire("START", "started", ["n"] * pair.batches + pick.choice([[1], [1], [1], [2], []]), kind)


@change
def add_state(pair):
    pair.config.sequence_batching.state.add(
        input_name="s", output_name="s_next", data_type=schema.TYPE_FP32, dims=[2]
    )
    if pair.random.random() < 0.7:
        pair.wire("s", "s_next", ["n"] * pair.batches + [2])


@change
def make_ragged(pair):
    for entry in pair.config.input[:1]:
        entry.allow_ragged_batch = True


@change
def add_batch_input(pair):
    for entry in pair.config.input[:1]:
        pair.config.batch_input.add(
            target_name=["count"], data_type=schema.TYPE_FP32, source_input=[entry.name]
        )
        if pair.random.random() < 0.7:
            pair.wire("count", "counted", ["n"])


@change
def add_batch_output(pair):
    for entry, source in zip(pair.config.output[:1], pair.config.input, strict=False):
        entry.dims.append(-1)
        pair.config.batch_output.add(target_name=[entry.name], source_input=[source.name])


@change
def move_file(pair):
    pair.files = pair.random.choice(["1/model.onnx/model.onnx", "1/other.onnx"])
    pair.config.default_model_filename = pair.files.split("/")[1]


@change
def add_older_version(pair):
    if pair.files == "1/model.onnx":
        pair.older, pair.files = onnx_model([tensor("old", ["n"])], [tensor("older", ["n"])]), "2/model.onnx"
        if pair.random.random() < 0.5:
            pair.config.version_policy.all.SetInParent()


def with_configs(source, folder, seed):
    """A model from anywhere, with the config that its stated inputs and outputs suggest, or nearly."""
    model, pick = onnx.load(source, load_external_data=False), random.Random(seed)
    config = schema.ModelConfig(backend="onnxruntime")
    config.instance_group.add(kind=schema.ModelInstanceGroup.KIND_CPU, count=1)
    filled = {each.name for each in model.graph.initializer}
    for entries, values in ((config.input, model.graph.input), (config.output, model.graph.output)):
        for value in (each for each in values if each.name not in filled):
            stated = value.type.tensor_type
            shape = [dim.dim_value or "n" for dim in stated.shape.dim]
            declare(
                entries,
                value.name,
                stated.elem_type if stated.elem_type in TYPES else TensorProto.FLOAT,
                shape,
                False,
            )
    if pick.random() < 0.5:
        dims = pick.choice([*config.input, *config.output]).dims
        dims[pick.randrange(len(dims))] = pick.choice([-1, 1, 3])
    return write_onnx(folder, config, model)


def add_weights(file, size):
    """Append an initializer of ``size`` zero bytes, as a hole in the file. Protobuf merges the graphs."""
    head = TensorProto(name="weights", data_type=TensorProto.UINT8, dims=[size]).SerializeToString()
    for number in (TensorProto.RAW_DATA_FIELD_NUMBER, 5, 7):  # in an initializer, in the graph
        inner = b"" if number == TensorProto.RAW_DATA_FIELD_NUMBER else head
        field = _VarintBytes(number << 3 | 2) + _VarintBytes(len(inner) + size)
        head = field + inner if inner else head + field
    with file.open("ab") as stream:
        stream.write(head)
        stream.truncate(stream.tell() + size)


def state_config(total, length):
    """Two states, with these outputs."""
    form = "data_type: TYPE_FP32 dims: [1]"
    states = "".join(
        f'state {{ input_name: "{name}" output_name: "{output}" {form} '
        f'initial_state {{ name: "zero" {form} zero_data: true }} }}'
        for name, output in (("total", total), ("total_len", length))
    )
    return (
        'backend: "onnxruntime" max_batch_size: 1 '
        f'input {{ name: "IN" {form} }} output {{ name: "OUT" {form} }}'
        f" sequence_batching {{ max_sequence_idle_microseconds: 60000000 {states} }}"
    )


def state_model(total, length):
    """``OUT`` is the sum of the sequence's inputs so far. The other state stays 0."""
    sources = {total: ["total", "IN"], "OUT": ["total", "IN"], length: ["total_len", "total_len"]}
    nodes = [helper.make_node("Add", added, [name]) for name, added in sources.items()]
    inputs = [tensor(name, ["n", 1]) for name in ("IN", "total", "total_len")]
    return onnx_model(inputs, [tensor(name, ["n", 1]) for name in sources], nodes)
