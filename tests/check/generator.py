"""Seeded random ensembles, about half of them mutated. Nothing here knows what ``check`` will say."""

import random

from check.builders import FP32, Ensemble, Step, decoupled_config, step_config

STRING = "data_type: TYPE_STRING dims: [4]"
STEP_MODELS = {
    "plain": step_config(),
    "pair": step_config(required="ab"),
    "stream": decoupled_config(),
    "batched": step_config(batch=8),
    "text": step_config(STRING, batch=8),
    "rows": step_config("data_type: TYPE_FP32 dims: [-1, 4]"),
}
# The models that fit together, the form of their tensors, and the ensemble's max_batch_size.
FAMILIES = [
    (["plain", "plain", "pair"], FP32, 0),
    (["plain", "plain", "plain", "stream"], FP32, 0),
    (["batched", "batched", "rows"], FP32, 4),
    (["text"], STRING, 8),
]
_FORMS = [
    "data_type: TYPE_INT32 dims: [4]",
    "data_type: TYPE_FP32 dims: [5]",
    "data_type: TYPE_FP32 dims: [-1]",
    "data_type: TYPE_FP32 dims: [-1, 4]",
    "data_type: TYPE_FP32 dims: [0]",
    "data_type: TYPE_FP32 dims: [2, 2] reshape { shape: [4] }",
    "data_type: TYPE_FP32 dims: [3] reshape { shape: [4] }",
    "data_type: TYPE_FP32",
    "dims: [4]",
    f"{FP32} is_shape_tensor: true",
]
_HEADS = [
    [],
    ['backend: "ensemble"'],
    ['platform: "ensemble"', 'backend: "python"'],
    ['platform: "ensemble"', 'name: "another"'],
    ['platform: "ensemble"', "instance_group { count: 2 }"],
    ['platform: "ensemble"', "optimization { }"],
    ['platform: "ensemble"', 'model_warmup { name: "w" }'],
    ['platform: "ensemble"', "dynamic_batching { }"],
    ['platform: "ensemble"', "model_transaction_policy { decoupled: true }"],
    ['platform: "ensemble"', "version_policy { specific { versions: 2 } }"],
    ['platform: "ensemble"', "version_policy { all { } }"],
    ["platform: ensemble"],
]


def generate(seeds):
    """Ensembles by name. Some use an earlier one as a step."""
    made, reusable = {}, [[] for _ in FAMILIES]
    for seed in seeds:
        rng, name = random.Random(seed), f"e{seed}"
        family = rng.randrange(len(FAMILIES))
        made[name] = _well_formed(rng, *FAMILIES[family], {n: made[n] for n in reusable[family][-4:]})
        if rng.random() < 0.5:
            rng.choice(_MUTATIONS)(rng, made[name], name)
        else:
            reusable[family].append(name)
    return made


def _well_formed(rng, models, form, batch, inner):
    inputs = [f"IN{index}" for index in range(rng.choice([1, 1, 2, 3]))]
    tensors, steps = list(inputs), []
    for index in range(rng.randint(1, 6)):
        model = rng.choice(models)
        keys, offered = "abc"[: rng.randint(2 if model == "pair" else 1, 3)], "xyz"
        if inner and rng.random() < 0.12:
            model = rng.choice(list(inner))
            keys, offered = list(inner[model].inputs), list(inner[model].outputs)
        if model == "stream" and any(step.model == "stream" for step in steps) and rng.random() < 0.7:
            model = "plain"
        pool = tensors[-2:] if "stream" in models and rng.random() < 0.8 else tensors
        written = rng.sample(offered, min(len(offered), rng.choice([1, 1, 1, 2, 3])))
        steps.append(
            Step(model, [[key, rng.choice(pool)] for key in keys], [[k, f"t{index}_{k}"] for k in written])
        )
        tensors += [tensor for _, tensor in steps[-1].writes]
    read = {tensor for step in steps for _, tensor in step.reads}
    outputs = [t for t in tensors[len(inputs) :] if t not in read or rng.random() < 0.25]
    if len(outputs) > 6:  # 63 subsets at most
        return _well_formed(rng, models, form, batch, inner)
    if rng.random() < 0.5:
        rng.shuffle(steps)
    return Ensemble(
        {name: form for name in inputs if name in read}, dict.fromkeys(outputs, form), steps, batch
    )


def _entry(rng, ensemble):
    step = rng.choice(ensemble.steps)
    pairs = rng.choice([step.reads, step.writes])
    return pairs, rng.choice(pairs)


def _written(rng, ensemble):
    return rng.choice([tensor for step in ensemble.steps for _, tensor in step.writes])


def misspell(rng, ensemble, _):
    _entry(rng, ensemble)[1][rng.randrange(2)] += "e"


def swap(rng, ensemble, _):
    _entry(rng, ensemble)[1].reverse()


def drop_entry(rng, ensemble, _):
    pairs, pair = _entry(rng, ensemble)
    pairs.remove(pair)


def repeat_key(rng, ensemble, _):
    pairs, (key, tensor) = _entry(rng, ensemble)
    pairs.insert(rng.randint(0, len(pairs)), [key, rng.choice([tensor, "spare", _written(rng, ensemble)])])


def rewire(rng, ensemble, _):
    _entry(rng, ensemble)[1][1] = _written(rng, ensemble)


def change_model(rng, ensemble, name):
    rng.choice(ensemble.steps).model = rng.choice([*STEP_MODELS, "absent", "", name])


def change_version(rng, ensemble, _):
    rng.choice(ensemble.steps).version = rng.choice([0, 1, 2])


def change_form(rng, ensemble, _):
    tensors = rng.choice([ensemble.inputs, ensemble.outputs])
    tensors[rng.choice(list(tensors))] = rng.choice(_FORMS)


def change_batch(rng, ensemble, _):
    ensemble.batch = rng.choice([0, 1, 8, 9, -1])


def change_interface(rng, ensemble, _):
    tensors = rng.choice([ensemble.inputs, ensemble.outputs])
    name = rng.choice([*tensors, "EXTRA"])
    if tensors.pop(name, None) is None:
        tensors[name] = FP32


def return_an_input(rng, ensemble, _):
    name = rng.choice(list(ensemble.inputs))
    ensemble.outputs[name] = ensemble.inputs[name]


def make_optional(rng, ensemble, _):
    ensemble.inputs[rng.choice(list(ensemble.inputs))] += " optional: true"


def change_head(rng, ensemble, _):
    ensemble.head = rng.choice(_HEADS)


_MUTATIONS = [
    misspell,
    swap,
    drop_entry,
    repeat_key,
    rewire,
    change_model,
    change_version,
    change_form,
    change_batch,
    change_interface,
    return_an_input,
    make_optional,
    change_head,
]
