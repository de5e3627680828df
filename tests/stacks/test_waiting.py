"""Whether a thread of a model waits for work, or in the middle of it."""

import runpy
import sys
import threading
import traceback

import psutil
import pytest

from support import eventually
from triton_casebook.servers.stubs import Stub
from triton_casebook.stacks.sampling import Frame, Thread, Wait
from triton_casebook.stacks.watch import Patience, Watch

# `work` is the target of the thread, which stays in the first call that it makes on `self`.
WAITING = [
    "def work(self):\n while True:\n  job = self.jobs.get(timeout=1)\n  use(job)",
    "def work(self):\n while True:\n  {}.get('key')\n  self.time.sleep(60)",
    "def work(self):\n while not self.stop.wait(60):\n  refresh()",
    "def work(self):\n self.stop.wait()",
    "def work(self):\n self.http.serve()",
    "def work(self):\n while True:\n  use(self.socket.next_message())",
    "def work(self):\n while True:\n  use(next_job())\ndef next_job():\n return self.jobs.get()",
    "def work(self):\n while True:\n  self.jobs.get()\ndef execute(self):\n start(self.work)",
]
AT_WORK = [
    "def work(self):\n while True:\n  job = ready.get()\n  self.replies.get()",
    "def work(self):\n while True:\n  job = ready.get()\n  self.time.sleep(9)",
    "def work(self):\n while True:\n  handle(1)\ndef handle(job):\n self.done.wait()",
    "def work(self):\n while True:\n  with self.lock:\n   pass",
    "def work(self):\n self.done.wait()\ndef execute(self):\n self.later()\ndef later(self):\n self.work",
    "def work(self):\n while True:\n  self.done.wait()\ndef execute(self):\n start(self.work)",
    "def work(self, sender=None):\n while True:\n  self.tokens.get()",
]


class Blocks:
    """Every call of any attribute blocks, until the test ends the thread."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __getattr__(self, name):
        return self

    def __call__(self, *args, **options):
        self.reached.set()
        self.released.wait()
        sys.exit()

    __enter__ = __exit__ = __call__


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("code", [*WAITING, *AT_WORK])
def test_a_thread_that_waits_for_a_job_is_not_at_work(tmp_path, code):
    file, blocks = tmp_path / "m/1/model.py", Blocks()
    file.parent.mkdir(parents=True)
    file.write_text(code)
    names = {"self": blocks, "use": id, "ready": type("Ready", (), {"get": lambda: 1})}
    work = runpy.run_path(str(file), names)["work"]
    thread = threading.Thread(target=work, args=[blocks], daemon=True)
    thread.start()
    eventually(blocks.reached.is_set)
    stack = traceback.extract_stack(sys._current_frames()[thread.ident])
    blocks.released.set()
    thread.join()
    frames = tuple(Frame(each.filename, each.lineno, each.name) for each in reversed(stack))
    watch = Watch(0, Stub(psutil.Process(), str(file), "m_0", ""), Patience())
    assert watch.is_working(Thread(1, False, frames, Wait(1, 1, True))) == (code in AT_WORK)
