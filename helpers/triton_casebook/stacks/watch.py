"""The samples of one stub, and what they show of the threads that are at work."""

import itertools
import os
import re
from dataclasses import dataclass

from triton_casebook.servers.stubs import Stub
from triton_casebook.stacks.finding import as_seen_by, real_path
from triton_casebook.stacks.sampling import Frame, Sample, Thread, Unreadable, take_sample
from triton_casebook.stacks.source import Source

FIRST_LOOKS = 3
_RUNS_A_LOOP = re.compile("run_forever|run_until_complete")
_LIBRARY = re.compile(r"(^|/)(site-packages|dist-packages|lib/python3[\d.]*)/")


@dataclass(frozen=True)
class Patience:
    """For how many seconds a thread at work may stand still."""

    with_no_limit: float = 3
    otherwise: float = 10
    """In a sleep, on a socket or for another model, where an end is to be expected."""


@dataclass(frozen=True)
class Work:
    """A thread that is at work in the latest sample."""

    thread: Thread
    seconds: float
    """How long it has been seen at work."""
    is_still: bool
    """Whether it has not run in that time."""
    is_overdue: bool

    @property
    def waits_for_another(self) -> bool:
        return self.thread.wait is not None and self.thread.wait.has_no_limit


class Watch:
    def __init__(self, server_pid: int, stub: Stub, patience: Patience) -> None:
        self.server_pid, self.stub, self._patience = server_pid, stub, patience
        self.started = stub.process.create_time() + 2  # the kernel gives it only roughly
        self._working_folder = real_path(stub.process.pid, ".")
        root = str(stub.model_folder if stub.is_copied else stub.model_folder.parent)
        # The server may have been given a relative path, or a link.
        spellings = (os.path.normpath(self._working_folder / root), str(real_path(stub.process.pid, root)))
        backend = [os.path.dirname(stub.backend_folder)] if stub.backend_folder else []
        self._roots = [f"{each.rstrip('/')}/" for each in (*spellings, *backend)]
        self.samples: list[Sample] = []
        self.working: list[dict[int, Thread]] = []
        """For each sample, the threads that were not waiting for work."""
        self.failure: Unreadable | None = None
        """Why the latest sample is missing."""
        self._sources: dict[str, Source] = {}

    def look(self) -> None:
        try:
            sample = take_sample(self.stub.process)
        except Unreadable as failure:
            self.failure = failure
            return
        self.failure = None
        self.samples.append(sample)
        self.working.append({each.id: each for each in sample.threads if self.is_working(each)})

    @property
    def is_read(self) -> bool:
        return self.failure is None and len(self.samples) > 1

    @property
    def is_undecided(self) -> bool:
        return self.is_read and any(each.is_still and not each.is_overdue for each in self.work())

    def work(self) -> list[Work]:
        """A thread that begins its work after the first looks is not waited for, so the watch ends."""
        found = []
        for key, thread in self.working[-1].items():
            first = len(self.working) - 1
            while first > 0 and key in self.working[first - 1]:
                first -= 1
            is_same = all(each[key] == thread for each in self.working[first:])
            is_still = thread.wait is not None and is_same and first < FIRST_LOOKS
            seconds = self.samples[-1].time - self.samples[first].time
            found.append(Work(thread, seconds, is_still, is_still and seconds >= self._limit(thread)))
        return found

    def _limit(self, thread: Thread) -> float:
        """What waits with no limit for a coroutine, or for another model, may be waiting for a timer."""
        is_local = self.own_frames(thread) and not self.is_calling(thread)
        is_at_a_lock = thread.wait is not None and thread.wait.has_no_limit and is_local
        return self._patience.with_no_limit if is_at_a_lock else self._patience.otherwise

    def is_calling(self, thread: Thread) -> bool:
        """Whether it waits for a BLS call."""
        frames = self.own_frames(thread)
        if not frames:  # a coroutine, which may await any of its calls
            return "async_exec" in self.source(self.stub.script).text
        return self.source(frames[0].file).calls_a_model(frames[0].line)

    def source(self, file: str) -> Source:
        if file not in self._sources:
            self._sources[file] = Source(as_seen_by(self.stub.process.pid, file))
        return self._sources[file]

    def own_frames(self, thread: Thread) -> list[Frame]:
        """Those in the model's repository, innermost first."""
        return [frame for frame in thread.frames if self.own_name(frame.file)]

    def own_name(self, file: str) -> str | None:
        """Its path within the repository, if it is the model's own."""
        path = os.path.normpath(os.path.join(self._working_folder, file))
        for root in self._roots:
            if path.startswith(root):
                within = path.removeprefix(root)
                return None if _LIBRARY.search(within) or file.startswith("<") else within
        return None

    def is_in_event_loop(self, thread: Thread) -> bool:
        """Whether it waits there. uvloop leaves no frame of its own."""
        return any(
            frame.file.endswith(("/selectors.py", "/asyncio/runners.py"))
            or _RUNS_A_LOOP.search(
                self.source(frame.file).quote(frame.line) if self.own_name(frame.file) else ""
            )
            for frame in thread.frames[:1]
        )

    def lacks_source(self, thread: Thread) -> bool:
        return any(not self.source(frame.file).text for frame in self.own_frames(thread))

    def is_working(self, thread: Thread) -> bool:
        """The first thread runs Python only when Triton calls the model. Another may be waiting for a job."""
        if thread.is_main:
            return bool(thread.frames)
        own = self.own_frames(thread)[::-1]
        frames = [(self.source(each.file), each.line) for each in own]
        if not frames or self.lacks_source(thread):
            return False
        (entry, entry_line), (innermost, line) = frames[0], frames[-1]
        if any(source.is_for_a_request(at) for source, at in frames):
            return True
        if self.is_in_event_loop(thread):
            return False
        is_parked = thread.wait is not None and not innermost.lock_wanted(line)
        loops = [index for index, (source, at) in enumerate(frames) if source.is_in_a_loop(at)]
        if not loops:  # it does one job, or it waits for the end, or serves for ever inside a library
            return not is_parked or entry.is_run_for_each_job(entry_line)
        if any(source.is_past_a_wait(at) for source, at in frames):
            return True
        calls = itertools.pairwise(own[loops[0] :])
        if any(self.source(each.file).passes_arguments(each.line, inner.function) for each, inner in calls):
            return True
        if entry.is_run_for_each_job(entry_line):  # unless it is a worker that the first request started
            return not innermost.reads_a_queue(line)
        return not (innermost.is_a_wait(line) or (is_parked and innermost.is_in_a_loop_with_no_wait(line)))
