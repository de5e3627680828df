"""Source checkouts, as readers have them: configs only."""

from check.builders import decoupled_config, ensemble, step_config

THREE = "instance_group { kind: KIND_GPU count: 3 }"

# Everything that a stand-in must keep or work out, in one ensemble that is healthy.
AWKWARD = {
    "pipeline": """platform: "ensemble" max_batch_size: ${batch}
        input { name: "TEXT" data_type: TYPE_STRING dims: [1] }
        input { name: "BIAS" data_type: TYPE_BF16 dims: [-1] optional: true }
        output { name: "分数" data_type: TYPE_FP16 dims: [-1, 3] }
        output { name: "LENGTH" data_type: TYPE_INT32 dims: [1] }
        ensemble_scheduling {
          step { model_name: "tokens" model_version: 2 input_map { key: "text" value: "TEXT" }
                 input_map { key: "bias" value: "BIAS" }
                 output_map { key: "ids" value: "ids" } output_map { key: "length" value: "LENGTH" } }
          step { model_name: "inner" model_version: -1 input_map { key: "IDS" value: "ids" }
                 output_map { key: "SCORES" value: "分数" } } }""",
    "tokens": """backend: "python" max_batch_size: ${batch} version_policy { specific { versions: [2, 3] } }
        input { name: "text" data_type: TYPE_STRING dims: [1] reshape { shape: [] } }
        input { name: "bias" data_type: TYPE_BF16 dims: [-1] optional: true }
        output { name: "ids" data_type: TYPE_INT64 dims: [-1] }
        output { name: "length" data_type: TYPE_INT32 dims: [1] reshape { shape: [] } }
        parameters { key: "HF_TOKEN" value { string_value: "hf_abcdefghijklmnop" } }""",
    "inner": """platform: "ensemble" max_batch_size: 4
        input { name: "IDS" data_type: TYPE_INT64 dims: [-1] }
        output { name: "SCORES" data_type: TYPE_FP16 dims: [-1, 3] }
        ensemble_scheduling {
          step { model_name: "engine" model_version: -1 input_map { key: "x" value: "IDS" }
                 output_map { key: "y" value: "hidden" } }
          step { model_name: "head" model_version: -1 input_map { key: "h" value: "hidden" }
                 output_map { key: "out" value: "SCORES" } } }""",
    "engine": """platform: "tensorrt_plan" max_batch_size: 4
        input { name: "x" data_type: TYPE_INT64 dims: [16] }
        output { name: "y" data_type: TYPE_#DTYPE
                 dims: [-1, #width] }
        instance_group { kind: KIND_GPU count: 1 gpus: [0, 1] }
        sequence_batching { max_sequence_idle_microseconds: 60000000
                            oldest { max_candidate_sequences: 8 }
          control_input { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_STRING } } }""",
    "head": 'backend: "onnxruntime"',
}


def checkout(folder, **configs):
    for name, config in configs.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "config.pbtxt").write_text(str(config), "utf-8")
    return folder


def on_tensorrt(config):
    return config.replace('backend: "python"', 'platform: "tensorrt_plan"').replace("KIND_CPU", "KIND_GPU")


def chain(folder, length=13, exposed=6):
    wires = ["acme_in", *(f"acme_{index}" for index in range(1, length)), "acme_out"]
    steps = [f"{wires[index]} > acme_step > {wires[index + 1]}" for index in range(length)]
    pipeline = ensemble("acme_in", f"acme_{exposed} acme_out", *steps)
    return checkout(folder, acme=pipeline, acme_step=on_tensorrt(step_config()))


def fork(folder):
    """The join race, with one branch longer than the other."""
    steps = ("IN > left > A", "IN > early > t", "t > right > B", "A B > join > OUT")
    models = dict.fromkeys(["left", "early", "right", "join"], on_tensorrt(step_config()))
    return checkout(folder, fork=ensemble("IN", "A B OUT", *steps), **models)


def tokens(folder, more=THREE):
    pipeline = ensemble("IN", "OUT", "IN > generate > token", "token > decode > OUT")
    return checkout(folder, llm=pipeline, generate=decoupled_config(), decode=step_config(more=more))


def queued(folder, size=2):
    queue = f"dynamic_batching {{ default_queue_policy {{ max_queue_size: {size} }} }}"
    return tokens(folder, f"instance_group {{ kind: KIND_CPU }} {queue}")


def ordered(folder):
    """A decoupled step with preserve_ordering."""
    generate = decoupled_config(batch=4) + "dynamic_batching { preserve_ordering: true }"
    return checkout(folder, llm=ensemble("IN", "OUT", "IN > generate > OUT", batch=4), generate=generate)


def limited(folder, *steps):
    """By default it uses one model in two steps."""
    steps = steps or ("IN > generate > a", "a > slow > b", "b > slow > OUT")
    text = str(ensemble("IN", "OUT", *steps)).replace("scheduling {", "scheduling { max_inflight_requests: 4")
    return checkout(folder, llm=text, generate=decoupled_config(), slow=step_config())
