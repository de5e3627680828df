"""What a Python model's requests share: state, threads and locks."""

from collections.abc import Iterator

from triton_casebook.checking.code_problems import each_file, gathers_requests
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import Reading, calls_of
from triton_casebook.configs.python_model.trace import Event


@rule("state-by-request-id", "warning", RUNNING)
@each_file
def state_by_request_id(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model keeps state under the key `request.request_id()`. That id is empty unless the client
    sets one, so all such requests share one entry, and get each other's data with no error. Use the sequence
    batcher's `correlation_id()`, or an id of the model's own.

    Code that tests the id is left alone, and so is a model to which another in the repository passes an id.
    """
    trace = reading.trace
    if not trace[".request_id"] or any(event.value.kind == "request_id" for event in trace["tested"]):
        return
    for event in trace["item"]:
        is_shared = event.value.mark == "shared" or (event.value.kind == "dict" and gathers_requests(model))
        if event.given.get(0).kind == "request_id" and is_shared and event.name != "write":
            if not event.place.in_log and model.name not in context.once_per_repository(model, _given_ids):
                yield Problem(
                    (),
                    f"State is kept under request_id() ({reading.at(event)}), which is empty unless the "
                    "client "
                    "sets one. Such requests share one entry, and get each other's data with no error.",
                    "Key it by correlation_id() with the sequence batcher, or by an id that the model makes.",
                )
            return


def _given_ids(peers: list[ParsedModel], context: Context) -> set[str]:
    """The models that are called with an id that is more than the caller's own."""
    calls = [event for peer in peers for _, event in calls_of(peer)]
    return {
        call.value.of
        for call in calls
        if "request_id" in call.given.named and call.given.named["request_id"].kind != "request_id"
    }


@rule("shared-request-state", "warning", RUNNING)
@each_file
def shared_request_state(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model puts a request's own data into `self` or a global, and reads it back in a thread or task
    that runs beside the next request's. One client then gets another's answer, with no error. Pass the data
    as an argument, or keep it in a local variable.

    Threads that `execute` waits for, and data that is read and written under a lock, are left alone.
    """
    trace = reading.trace
    stores = {
        event.name: event
        for event in reversed(trace["store"])
        if event.value.from_request and event.place.phase == "request" and event.place.certain
    }
    if not stores:
        return
    waits = any(event.value.kind == "thread" for event in trace[".join"]) or trace[".result"]
    for load in trace["load"]:
        store = stores.get(load.name)
        if store and not (load.place.in_log or waits):
            is_locked = store.place.locks and load.place.locks
            if not is_locked and _overlap(reading, store, load):
                del stores[load.name]
                yield Problem(
                    (),
                    f"One request's data is put into {load.name[:80]} ({reading.at(store)}) and read at line "
                    f"{load.line}, while other requests run too. A client can get another's answer, with no "
                    "error.",
                    "Pass it as an argument, or keep it in a local variable.",
                )


def _overlap(reading: Reading, store: Event, load: Event) -> bool:
    """Whether another request may run ``store`` before this one has run ``load``."""
    runner = load.place.beside
    if runner is not None and runner.kind in ("thread", "pool") and load.place.phase == "request":
        takes_turns = runner.kind == "pool" and runner.of == 1 and store.place.beside is not None
        is_awaited = reading.trace.is_async and not reading.setting.decoupled
        return not (takes_turns or is_awaited)
    is_task = runner is not None and runner.kind == "task"
    if not (reading.setting.decoupled and (reading.trace.is_async or is_task)):
        return False
    if is_task and store.place.beside is None:
        return True
    return any(
        store.line < pause.line <= load.line or store.line < pause.place.loop == load.place.loop
        for pause in reading.trace["await"][:200]
    )


@rule("lock-taken-twice", "warning", RUNNING)
@each_file
def lock_taken_twice(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model takes a `Lock` that it already holds, in the same function or in one that it calls. That
    request never returns, nor does any behind it, and the server still says that it is ready. Take the lock
    in one place only, or use `threading.RLock`.
    """
    for event in reading.trace["lock"] if "locked" not in reading.trace.words else ():
        for held in event.place.locks:
            if event.value.kind == "lock" and held[:2] == event.value[:2]:
                yield Problem(
                    (),
                    f"The code takes a lock ({reading.at(event)}) that it has held since line {held.line}. "
                    "It then waits for ever, with no error.",
                    "Take the lock in one place only, or use threading.RLock.",
                )
