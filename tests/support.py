"""Helpers that several test folders share."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import pandas as pd
import psutil
import pytest

import forked
from triton_casebook.ordering.history import mark_late, numbered
from triton_casebook.runs import Evidence, read_run
from triton_casebook.view.progress import ProgressBar

COMMAND = [sys.executable, "-m", "triton_casebook"]
_MOST_IN_FLIGHT = 256  # in any load that a test disturbs


def cli(*args, env=None, stdin=None, cwd=None, timeout=300):
    """Run the command. It must never print a traceback."""
    words = [str(arg) for arg in args]
    env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    if forked.can_fork(env):
        done = forked.run(words, env, stdin, cwd, timeout)
    else:
        done = subprocess.run(
            [*COMMAND, *words], input=stdin, env=env, cwd=cwd, capture_output=True, text=True, timeout=timeout
        )
    assert "Traceback" not in done.stderr and "error: unexpected" not in done.stderr, done.stderr
    return done


def cli_json(*args, status=0, **options):
    done = cli(*args, "--json", **options)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


def eventually(condition, seconds=60):
    """Wait for ``condition`` to hold, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def in_mid_load(act, *args):
    """Call ``act`` from another thread once a load has had answers, however long that takes."""
    update, actor = ProgressBar.update, threading.Thread(target=act, args=args)

    def update_and_act(bar, sent, total):
        if sent > _MOST_IN_FLIGHT and actor.ident is None:
            actor.start()
        update(bar, sent, total)

    with mock.patch.object(ProgressBar, "update", update_and_act):
        yield


def skip_if_short_of_cores(*folders):
    """Where a stored run lacked the cores to see a race, its test has neither passed nor failed."""
    for trial in (trial for folder in folders for trial in read_run(folder).trials):
        if trial.status == "inconclusive" and trial.facts.get("lacked_cores"):
            pytest.skip(trial.finding)


def judged_stream(rows):
    """A stream's history from rows with ``series`` and ``number``, or with ``outcome`` and ``detail``."""
    history = pd.DataFrame(
        [{"outcome": "ok", "detail": "", "request": 0, "stream": 0, **row} for row in rows]
    )
    history = history.reindex(columns=list(dict.fromkeys(["outcome", "detail", "series", *history])))
    return mark_late(Evidence(numbered(history, within="series"))).history


def family(pid):
    """The processes below ``pid``, and the workspaces that they use."""
    processes, prefixes = psutil.Process(pid).children(recursive=True), set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            prefixes |= set(re.findall(r"triton_casebook_[0-9a-f]{12}", process.cwd()))
    return processes, prefixes


def is_gone(processes, prefixes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    files = [
        path for prefix in prefixes for top in ("/dev/shm", "/tmp") for path in Path(top).glob(f"{prefix}*")
    ]
    return not files and not any(map(runs, processes))
