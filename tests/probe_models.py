"""Small models that each go wrong in one way, for the tests of ``probe``."""

from pathlib import Path

from triton_casebook.servers import Model, Models, start_triton

CODE = {"1/model.py": (Path(__file__).parent / "probe" / "actor.py").read_bytes()}
SECRET = "k3y-0f-the-0wner"
DECOUPLED = "model_transaction_policy { decoupled: true }"


def tensors(side, *names, kind="FP32"):
    return "".join(f'{side} {{ name: "{name}" data_type: TYPE_{kind} dims: [ -1 ] }}\n' for name in names)


def sides(outputs, kind):
    return tensors("input", "X", kind=kind) + tensors("output", *outputs, kind=kind)


def actor(act, more="", outputs=("Y",), kind="INT32", **settings):
    text = f'backend: "python"\n{sides(outputs, kind)}{more}\n'
    text += "instance_group { kind: KIND_CPU }\n"
    for key, value in {"act": act, **settings}.items():
        text += f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}\n'
    return Model(text, CODE, is_complete=True)


def ensemble(outputs, *steps, more="", kind="INT32"):
    """Each step is its model, the tensor that it reads, and what it writes by output name."""
    text = f'platform: "ensemble"\n{sides(outputs, kind)}{more}\n'
    text += "ensemble_scheduling {\n"
    for model, read, writes in steps:
        maps = "".join(f' output_map {{ key: "{key}" value: "{value}" }}' for key, value in writes.items())
        text += f'step {{ model_name: "{model}" model_version: -1'
        text += f' input_map {{ key: "X" value: "{read}" }}{maps} }}\n'
    return Model(text + "}\n", is_complete=True)


CHAIN = (("echo", "X", {"Y": "MID"}), ("echo", "MID", {"Y": "Y"}))
MODELS = Models(
    {
        "echo": actor("echo", kind="FP32", SERVICE_API_KEY=SECRET),
        "sleeper": actor("sleep_for_x"),
        "crasher": actor("crash"),
        "picky": actor("refuse_ones"),
        "forgetful": actor("echo", outputs=("Y", "Z")),
        "selfish": actor("call_itself", name="selfish"),
        "garbled": actor("count", DECOUPLED, numbers=[0, 2, 1, 3]),
        "endless": actor("count", DECOUPLED, numbers=[0], final="no"),
        "stateful": actor("echo", "sequence_batching { max_sequence_idle_microseconds: 60000000 }"),
        "hasty": actor("echo", "sequence_batching { max_sequence_idle_microseconds: 300000 }"),
        "slow_step": actor("echo", seconds=0.05),
        "omitting": ensemble(("Y", "MARGIN"), ("forgetful", "X", {"Y": "Y", "Z": "MARGIN"})),
        "starving": ensemble(("Y",), ("forgetful", "X", {"Z": "MID"}), ("picky", "MID", {"Y": "Y"})),
        "cached": ensemble(("MID", "Y"), *CHAIN, more="response_cache { enable: true }", kind="FP32"),
        "flooding": ensemble(("Y",), ("garbled", "X", {"Y": "MID"}), ("slow_step", "MID", {"Y": "Y"})),
    }
)


def serve(models, *flags, **options):
    """A server with a response cache, and with metrics at ``server.metrics_url``."""
    return start_triton(models, args=[*flags, "--cache-config=local,size=1048576"], metrics=True, **options)
