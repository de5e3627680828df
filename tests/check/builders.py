"""Short ways to write model repositories for tests."""

from dataclasses import dataclass, field
from pathlib import Path

STEP_CODE = Path(__file__).with_name("step_model.py").read_text()
FP32 = "data_type: TYPE_FP32 dims: [4]"


def step_config(form=FP32, batch=0, required="a", more="instance_group { kind: KIND_CPU }"):
    """A model with the inputs a, b and c and the outputs x, y and z."""
    lines = ['backend: "python"', f"max_batch_size: {batch}"]
    lines += [f'input {{ name: "{n}" {form}{"" if n in required else " optional: true"} }}' for n in "abc"]
    lines += [f'output {{ name: "{name}" {form} }}' for name in "xyz"]
    return "\n".join([*lines, more, ""])


def decoupled_config(**settings):
    more = "instance_group { kind: KIND_CPU }\nmodel_transaction_policy { decoupled: true }"
    return step_config(more=more, **settings)


@dataclass
class Step:
    """The maps are lists of ``[key, tensor]``, so that a key can be repeated."""

    model: str
    reads: list
    writes: list
    version: int = -1


@dataclass
class Ensemble:
    inputs: dict  # name: the rest of its declaration
    outputs: dict
    steps: list
    batch: int = 0
    head: list = field(default_factory=lambda: ['platform: "ensemble"'])

    def __str__(self):
        lines = [*self.head, f"max_batch_size: {self.batch}"]
        for side, tensors in (("input", self.inputs), ("output", self.outputs)):
            lines += [f'{side} {{ name: "{name}" {form} }}' for name, form in tensors.items()]
        lines.append("ensemble_scheduling {")
        for step in self.steps:
            lines += ["  step {", f'    model_name: "{step.model}"', f"    model_version: {step.version}"]
            for side, pairs in (("input", step.reads), ("output", step.writes)):
                lines += [f'    {side}_map {{ key: "{key}" value: "{tensor}" }}' for key, tensor in pairs]
            lines.append("  }")
        return "\n".join([*lines, "}", ""])


def ensemble(inputs, outputs, *steps, form=FP32, batch=0):
    """``ensemble("IN", "OUT", "IN > m > mid", "mid IN > m > OUT")``. Keys run a, b, c and x, y, z."""
    made = []
    for step in steps:
        reads, model, writes = (part.split() for part in step.split(">"))
        pairs = [
            [list(pair) for pair in zip(keys, names, strict=False)]
            for keys, names in (("abc", reads), ("xyz", writes))
        ]
        made.append(Step(model[0], *pairs))
    return Ensemble(dict.fromkeys(inputs.split(), form), dict.fromkeys(outputs.split(), form), made, batch)


def write_repository(folder, **configs):
    """A deployed repository: every model gets a version folder, and a Python one its code."""
    for name, config in configs.items():
        (folder / name / "1").mkdir(parents=True)
        data = config if isinstance(config, bytes) else str(config).encode()
        (folder / name / "config.pbtxt").write_bytes(data)
        is_python = b'"python"' in data
        (folder / name / "1" / ("model.py" if is_python else ".keep")).write_text(STEP_CODE * is_python)
    return folder


_RUNS = ["${", "{{", '"', "'\\", "#x,", "a:", "a:[1,", "$", "@a", "<a", " ", "x:1 "]
_LINES = [
    'input {{ name: "i{0}" data_type: ${{t}} dims: 0 }}',
    'output {{ name: "o{0}" data_type: TYPE_FP32 dims: 0 }}',
    'parameters {{ key: "p{0}" value {{ string_value: "${{a{0}:-b}}" }} }}',
    "field{0}: 1",
]
LONG_CONFIGS = {
    **{piece: lambda size, piece=piece: "dims: " + piece * (10 * size) for piece in _RUNS},
    **{
        line: lambda size, line=line: (
            str(ensemble("IN", "OUT", "IN > m > OUT")) + "\n".join(map(line.format, range(size)))
        )
        for line in _LINES
    },
}
"""Shapes that could make reading grow faster than the text. benchmarks/bench_check.py times them."""
