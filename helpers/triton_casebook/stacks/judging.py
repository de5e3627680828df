"""From the samples of one server's stubs to the state of each instance."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from triton_casebook.privacy import scrub
from triton_casebook.servers.models import CONFIG
from triton_casebook.stacks.result import Instance, State
from triton_casebook.stacks.sampling import Frame
from triton_casebook.stacks.watch import Watch, Work

_COMPUTING = 0.05  # of one core; an idle stub takes a hundredth of that
_IDLE_WAKES_A_SECOND = 1
_ASYNC = "It awaits in `async def execute`, and a suspended coroutine has no stack to show the line."


def judge(watches: Sequence[Watch], server_is_computing: bool) -> list[Instance]:
    """An instance that waits for a BLS call is as well off as the model that it calls."""
    judged = {watch: _alone(watch) for watch in watches}
    models = {each.model for each in judged.values()}
    callers = {watch: _callees(watch, models) for watch, each in judged.items() if each.is_calling}
    for _ in callers:  # along a chain of calls, one link each time
        for watch, callees in callers.items():
            others = [each for other, each in judged.items() if other is not watch]
            is_served = any(each.state == "busy" and each.model in (callees or models) for each in others)
            if judged[watch].state == "stuck" and (is_served or (server_is_computing and not callees)):
                judged[watch] = dataclasses.replace(judged[watch], state="busy", may_never_end=True)
    for watch, callees in callers.items():
        whom = " or ".join(map(repr, sorted(callees))) or "another model"
        judged[watch] = dataclasses.replace(judged[watch], why=f"It waits for a BLS call to {whom}.")
    return list(judged.values())


def _alone(watch: Watch) -> Instance:
    work, first, last = watch.work(), watch.samples[0], watch.samples[-1]
    if last.is_stopped:
        return _instance(watch, "stuck", "Its process is stopped, by a signal or a debugger.", *work[-1:])
    is_computing = last.cpu_seconds - first.cpu_seconds > _COMPUTING * (last.time - first.time)
    moving = [each for each in work if not each.is_overdue]
    stuck = [each for each in work if each.is_overdue and not _is_helped(watch, each, moving, is_computing)]
    if stuck:
        # The first thread often waits for another, whose line tells more.
        cause = min(stuck, key=lambda each: (watch.is_calling(each.thread), each.thread.is_main))
        who = "It" if cause.thread.is_main else "A thread of its own"
        found = _instance(watch, "stuck", f"{who} has not run for {cause.seconds:.0f} s.", cause)
        return dataclasses.replace(found, is_calling=watch.is_calling(cause.thread))
    if work:
        why = "It computes." if is_computing else "It waits and moves on."
        began = next(index for index, working in enumerate(watch.working) if working)
        found = _instance(watch, "busy", why, (moving or work)[-1])
        return dataclasses.replace(found, may_never_end=all(watch.working[began:]))
    doubt = ""
    if any(map(watch.lacks_source, last.threads)):
        doubt = "Its source cannot be read, which alone tells what its own threads wait for."
    elif any(map(watch.is_in_event_loop, last.threads)) and _answers_later(watch):
        doubt = "Its event loop waits, and a suspended coroutine has no stack."
    state: State = "busy" if any(watch.working) or _serves_requests(watch) else "idle"
    why = doubt or ("It finishes what it is given." if state == "busy" else "")
    return dataclasses.replace(_instance(watch, state, why), may_never_end=bool(doubt))


def _is_helped(watch: Watch, waiter: Work, moving: list[Work], is_computing: bool) -> bool:
    """Whether it may be waiting for work that goes on: the holder of its lock, or else any."""
    wanted = [watch.source(each.file).lock_wanted(each.line) for each in watch.own_frames(waiter.thread)[:1]]
    if not any(wanted):
        return is_computing or (
            bool(moving) and waiter.waits_for_another and not watch.is_calling(waiter.thread)
        )
    frames = [frame for each in moving for frame in watch.own_frames(each.thread)]
    return any(wanted[0] in watch.source(frame.file).locks_held(frame.line) for frame in frames)


def _serves_requests(watch: Watch) -> bool:
    """Calls that are too short to be caught still wake the first thread."""
    first, last = watch.samples[0], watch.samples[-1]
    before, after = first.threads[-1].wait, last.threads[-1].wait
    idle_wakes = _IDLE_WAKES_A_SECOND * (last.time - first.time) + 2
    return before is not None and after is not None and after.switches - before.switches > 2 * idle_wakes


def _answers_later(watch: Watch) -> bool:
    """Whether a request can outlast the call of ``execute``, as a decoupled model's does."""
    config = watch.source(str(watch.stub.model_folder / CONFIG)).text
    is_decoupled = re.search(r"decoupled\s*:\s*[tT1]", config)
    return bool(is_decoupled) or "get_response_sender" in watch.source(watch.stub.script).text


def _callees(watch: Watch, models: set[str]) -> set[str]:
    """The other running models that its code or its config names."""
    files = {watch.stub.script, str(watch.stub.model_folder / CONFIG)}
    files |= {frame.file for each in watch.work() for frame in watch.own_frames(each.thread)}
    words = {word for file in files for word in re.findall(r"""["']([\w.-]+)["']""", watch.source(file).text)}
    return (models & words) - {watch.stub.model}


def _instance(watch: Watch, state: State, why: str, work: Work | None = None) -> Instance:
    stub = watch.stub
    found = Instance(stub.model, stub.instance, state, why, stub.process.pid, watch.server_pid)
    if work is None:
        return found
    frames = watch.own_frames(work.thread)
    if not frames and (line := watch.source(stub.script).async_execute()):
        frames, why = [Frame(stub.script, line, "execute")], f"{why} {_ASYNC}"
    stack = tuple(f"{_shown(watch, each.file)}:{each.line} in {each.function}" for each in work.thread.frames)
    if not frames:
        return dataclasses.replace(found, stack=stack)
    frame, source = frames[0], watch.source(frames[0].file)
    if source.modified > watch.started:
        why += " The file has changed since the model was loaded, so the quoted line may be another."
    file, code = _shown(watch, frame.file), scrub(source.quote(frame.line))[:200]
    return dataclasses.replace(found, why=why, file=file, line=frame.line, code=code, stack=stack)


def _shown(watch: Watch, file: str) -> str:
    """No folder of this machine: the path within the repository, or the last two parts of a library's."""
    return watch.own_name(file) or "/".join(PurePosixPath(file).parts[-2:])
