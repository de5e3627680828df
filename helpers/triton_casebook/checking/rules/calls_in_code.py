"""A Python model's calls to other models (BLS), against the repository."""

import os
import re
from collections.abc import Iterator

from triton_casebook.checking.code_problems import each_file
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.rules.names_in_code import meant_by
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import Severity, counted, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.nesting import plain_models
from triton_casebook.configs.python_model.readings import Reading, called_models, calls_of, triton_type
from triton_casebook.configs.python_model.trace import Event
from triton_casebook.configs.python_model.values import Value
from triton_casebook.configs.tensors import type_name

_MOST_NAMES = 200
_RUN_TOGETHER = {"gather", "wait", "as_completed", "create_task", "ensure_future", "TaskGroup"}


@rule("bls-missing-model", "warning", RUNNING)
def bls_missing_model(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model calls a model that is not in the repository. Triton does not know which models it calls,
    so it loads, and each such call fails with "is not ready". Correct the name, or add the model.

    The name must be written in the code, or be one of the config's parameters. It is reported where another
    model is spelt almost the same or has that name as a part of its own, and otherwise only with
    `--deployed`. `check` cannot know of a second `--model-repository` that it was not given.
    """
    called = called_models(model)
    for name, where in list(called.items())[:_MOST_NAMES]:
        # Where one model's folder was given, the models beside it were not read.
        if name in context.names or os.path.isdir(os.path.join(model.folder or "", os.pardir, name)):
            continue
        others = [other for other in model.peers if other != model.name and other not in called]
        renamed = (other for other in others if _is_part(name, other) or _is_part(other, name))
        meant = meant_by(name, others) or next(renamed, None)
        if meant or context.deployed:
            yield Problem(
                (),
                f"The code calls the model '{name}' ({where}), which is not in the repository. That call "
                "fails with 'is not ready'.",
                f"Write '{meant}', if that is meant." if meant else "Correct the name, or add that model.",
            )


def _is_part(short: str, long: str) -> bool:
    """``scorer`` is a part of ``rank.scorer`` and of ``scorer_v2``."""
    return re.sub("[._-]", "_", f"_{short}_") in re.sub("[._-]", "_", f"_{long}_")


@rule("bls-mismatch", "warning", RUNNING)
@each_file
def bls_mismatch(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's call does not fit the config of the model that it calls: an input's name, type or
    number of dimensions, a required input that is left out, or an output's name. Or that model is decoupled,
    and the call lacks `decoupled=True`. Triton checks none of this until the call is made, and then fails it.
    """
    for call in reading.trace["pb.InferenceRequest"]:
        if target := _target(model, call.value):
            for what, fix in _misfits(call, target):
                message = f"The call to '{target.name}' ({reading.at(call)}) {what}. That call fails."
                yield Problem((), message, fix)
    for event in reading.trace["pb.get_output_tensor_by_name"]:
        answer, name = event.given.get(0), event.value.of
        target = _target(model, answer) if answer.kind == "answer" and event.place.certain else None
        if target and name and target.lists_every("output") and name not in target.declared("output"):
            message = (
                f"The code reads '{name}' from the answer of '{target.name}' ({reading.at(event)}), which "
                "has no such output. That gives None."
            )
            yield Problem((), message, f"Use one of its outputs: {listed(target.declared('output'))}.")
    for event in (*reading.trace[".exec"], *reading.trace[".async_exec"]):
        target = _target(model, event.value) if event.value.kind == "call" else None
        if target and target.config.model_transaction_policy.decoupled and not event.given.all:
            message = (
                f"The model '{target.name}' is decoupled, but is called as if it were not "
                f"({reading.at(event)}). That call fails."
            )
            yield Problem((), message, f"Write {event.name}(decoupled=True), and loop over the responses.")


def _target(model: ParsedModel, call: Value) -> ParsedModel | None:
    target = None if call.mark else model.peers.get(call.of or "")
    return target if target and target.readable and not target.ambiguous else None


def _misfits(call: Event, target: ParsedModel) -> Iterator[tuple[str, str]]:
    inputs, outputs = target.declared("input"), target.declared("output")
    sent = {
        tensor.of: tensor.items[0] for tensor in call.value.items if tensor.kind == "tensor" and tensor.of
    }
    strangers = [name for name in sent if name not in inputs and target.lists_every("input")]
    lacking = [each.name for each in target.config.input if not each.optional and each.name not in sent]
    if strangers and call.value.whole:
        yield f"sends {listed(strangers)}, which is not an input there", f"Its inputs are {listed(inputs)}."
    elif lacking and call.value.whole and len(sent) == len(call.value.items) and target.lists_every("input"):
        yield f"leaves out the required input {listed(lacking)}", "Send it, or make it optional."
    for name in sorted(sent.keys() & inputs.keys()):
        array, wanted = sent[name], inputs[name]
        made, ranks = triton_type(array.dtype), {len(shape) for shape in wanted.full_shapes()}
        if made and wanted.data_type and made != type_name(wanted.data_type):
            yield f"sends '{name}' as {made}, where it is {type_name(wanted.data_type)}", "Cast it first."
        elif array.rank is not None and wanted.dims is not None and array.rank not in ranks:
            shape = list(wanted.full_shapes()[-1])
            fix = "Reshape it. A model with max_batch_size above 0 has a leading dimension of its own."
            yield f"sends '{name}' with {counted(array.rank, 'dimension')}, where its shape is {shape}", fix
    asked = call.given.get(3, "requested_output_names")
    unknown = [each.text for each in asked.items if each.text and each.text not in outputs]
    if unknown and asked.whole and target.lists_every("output"):
        yield (
            f"asks for {listed(unknown)}, which is not an output there",
            f"Its outputs are {listed(outputs)}.",
        )


@rule("async-is-serial", "warning", RUNNING)
@each_file
def async_is_serial(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model has `async def execute`, is not decoupled, and awaits its calls one at a time. Triton
    then waits for `execute` to end before it hands over the next request, so the model that is called, which
    has more instances, never gets more than one call from each of this one's. Only a decoupled model's
    `execute` runs beside itself.
    """
    trace = reading.trace
    if not trace.is_async or reading.setting.decoupled is not False or _RUN_TOGETHER & trace.words:
        return
    ours, is_exact = model.instances
    for event in trace["await"]:
        target = _target(model, event.value) if event.value.kind == "awaitable" else None
        if target and is_exact and not target.is_ensemble and (theirs := target.instances[0]) > ours:
            yield Problem(
                ("instance_group",),
                f"execute is async, but the model is not decoupled, so its requests do not overlap. With "
                f"{counted(ours, 'instance')} it keeps at most {ours} of the {theirs} instances of "
                f"'{target.name}' busy ({reading.at(event)}).",
                f"Give it {theirs} instances too, or make it decoupled and send with get_response_sender().",
            )


@rule("bls-cycle", "warning", RUNNING)
def bls_cycle(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model calls itself, or calls a model that leads back to it, directly or through an ensemble. A
    call holds its instance until the answer comes, so once every instance of the cycle is waiting they hang
    for good, while the server still says that it is ready. More instances only move the threshold. Remove the
    cycle. See notebook 11.

    Only calls that `execute` reaches are seen, and only where `model_name` is written in the code or is one
    of the config's parameters. A call may lie on a branch that never runs, so this is info, unless the
    repository is `--deployed`, or a model with one instance calls itself. A queue time-out on the way turns
    the hang into an error, which is info too.
    """
    ring = context.once_per_repository(model, _rings).get(model)
    if not ring:
        return
    severity: Severity = "warning" if context.deployed else "info"
    effect = "Once every instance on the way is waiting for an answer, they all hang, with no error."
    if any(map(_bounds_its_queue, ring)):
        severity, effect = "info", "Once every instance on the way is waiting, a queue time-out ends a call."
    elif len(ring) == 1 and model.instances == (1, True):
        severity, effect = "warning", "It has one instance, so that call waits for ever."
    names = " -> ".join(f"'{member.name}'" for member in [*ring[:8], model])
    where = _callees(model)[ring[1] if len(ring) > 1 else model]
    yield Problem(
        (),
        f"The model's calls lead back to it: {names} ({where}). {effect}",
        "Remove the cycle: move the shared work into a function, or into a model that calls none of these.",
        severity,
    )


@rule("bls-rate-limit", "info", RUNNING)
def bls_rate_limit(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model calls other models, and holds a `rate_limiter` resource while it waits. With the server
    flag `--rate-limit=execution_count`, another request that waits for that resource can block the call for
    good, even if the model that is called needs none. Put the resource on that model instead. See notebook
    11.
    """
    for index, group in enumerate(model.config.instance_group):
        if group.rate_limiter.resources and (callees := _callees(model)):
            held = listed(resource.name for resource in group.rate_limiter.resources)
            yield Problem(
                ("instance_group", index, "rate_limiter"),
                f"The model holds {held} while it calls {listed(callee.name for callee in callees)}. With "
                "--rate-limit=execution_count, a request that waits for that can block the call for good.",
                "Put the resource on the model that is called, and not on this one.",
            )
            return


def _bounds_its_queue(model: ParsedModel) -> bool:
    policy = model.config.dynamic_batching.default_queue_policy
    return bool(policy.default_timeout_microseconds) and policy.timeout_action == policy.REJECT


def _callees(model: ParsedModel) -> dict[ParsedModel, str]:
    """The models that do the work which this one waits for, each with the place of the first such call.

    A call from a thread of the model's own does not hold an instance, and is left out.
    """
    found: dict[ParsedModel, str] = {}
    for reading, call in calls_of(model):
        target = model.peers.get(call.value.of)
        is_waited_for = call.place.beside is None or call.place.beside.kind == "task"
        for member in plain_models(target) if target and is_waited_for else ():
            found.setdefault(member, reading.at(call))
    return found


def _rings(peers: list[ParsedModel], context: Context) -> dict[ParsedModel, list[ParsedModel]]:
    """For each model whose calls lead back to it, the shortest way round."""
    calls = {model: callees for model in peers if (callees := _callees(model))}
    rings = {}
    for start in calls:
        came_from: dict[ParsedModel, ParsedModel] = {}
        reached = [start]
        for caller in reached:  # grows
            for callee in calls[caller]:
                if callee in calls and callee not in came_from:
                    came_from[callee] = caller
                    reached.append(callee)
            if start in came_from:
                way = [came_from[start]]
                while way[-1] is not start:
                    way.append(came_from[way[-1]])
                rings[start] = way[::-1]
                break
    return rings
