"""Real small file systems, mounted where only the command under test can see them."""

import json
import os
import subprocess

import pytest

from support import COMMAND
from triton_casebook.servers.builds import fetch_triton
from triton_casebook.servers.model_python import model_python

pytestmark = pytest.mark.live
UNSHARE = ["unshare", "--map-root-user", "--mount"]
# Afterwards, whatever is left in the small file system is listed on standard error.
SCRIPT = 'mount -t tmpfs -o size="$1" tmpfs "$2" || exit 99; d=$2; shift 2; "$@"; s=$?; find "$d" -type f -size +0 -printf "left: %P\\n" >&2; exit $s'  # noqa: E501


def with_room(size, folder, *args, **env):
    fetch_triton("2.51"), model_python()
    try:
        subprocess.run([*UNSHARE, "mount", "-t", "tmpfs", "tmpfs", folder], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system allows no private mount")
    command = [*UNSHARE, "sh", "-c", SCRIPT, "sh", size, folder, *COMMAND, *args, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, env={**os.environ, **env})
    assert "Traceback" not in done.stderr and "unexpected" not in done.stderr.replace(
        "unexpected deadlock", ""
    )
    return done


def test_a_containers_64_mb_of_shared_memory_is_enough():
    done = with_room("64m", "/dev/shm", "reproduce", "batch-size-limit")
    assert json.loads(done.stdout)["verdict"] == "reproduced" and "left:" not in done.stderr, done.stderr


def test_too_little_shared_memory_is_named():
    done = with_room("2m", "/dev/shm", "reproduce", "output-subset")
    assert done.returncode == 2 and "/dev/shm" in done.stderr and "left:" not in done.stderr, done.stderr


def test_a_full_disk_under_the_cache(tmp_path):
    done = with_room("10m", tmp_path, "reproduce", "output-subset", TRITON_CASEBOOK_CACHE=str(tmp_path))
    assert done.returncode == 2 and "disk" in done.stderr and ".whl" not in done.stderr.partition("left:")[2]


def test_a_full_disk_under_the_runs(tmp_path):
    done = with_room("4k", tmp_path, "reproduce", "output-subset", TRITON_CASEBOOK_RUNS=str(tmp_path))
    assert done.returncode == 2 and "No space left on device: cannot store the run" in done.stderr
