"""Errors whose wording is Python's own, provoked here with the real client. They need no server."""

import subprocess
import sys

import pytest

from triton_casebook.explain import explain
from triton_casebook.explain.catalogue import ENTRIES

PROGRAMS = {
    "client-half-made": (
        "import tritonclient.http as http\n"
        "http.InferenceServerClient.__new__(http.InferenceServerClient).close()"
    ),
    "error-as-result": "import tritonclient.utils as u\nu.InferenceServerException('no').as_numpy('Y')",
    "client-submodule": "import tritonclient\ntritonclient.http",
    "error-body-as-result": "import json\njson.loads('{\"error\": \"no\"}')['outputs']",
    "triton-package-name": "import pytriton",
    "backend-utils": "import triton_python_backend_utils",
    "model-module": "import model",
    "script-module": "import cv2",
    # As in a Python that was built without it.
    "standard-module": "import sys\nsys.path[:] = [p for p in sys.path if 'dynload' not in p]\nimport _dbm",
    "stale-bytecode": "open('helpers.pyc', 'wb').write(bytes(16))\nimport helpers",
}


def test_each_entry_that_names_this_file_is_provoked_here():
    here = {code for code, entry in ENTRIES.items() if entry.source.endswith("test_provoked_in_python.py")}
    assert here == set(PROGRAMS)


@pytest.mark.parametrize("code", PROGRAMS)
def test_the_traceback_is_read_rightly(code, tmp_path):
    (tmp_path / "client.py").write_text(PROGRAMS[code])
    done = subprocess.run(
        [sys.executable, "client.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert code in [found.code for found in explain(done.stderr).diagnoses], done.stderr
