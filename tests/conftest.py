import gc
import glob
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

import scheduling
from triton_casebook.privacy import redactor

settings.register_profile(
    "casebook", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("casebook")

_LITTER = pytest.StashKey[set]()
_KEPT = ("CACHE", "WHEELS", "MODEL_PYTHON", "CONDA_CHANNEL", "DEBUG")
_INSTALLED = os.environ.get("TRITON_CASEBOOK_SERVER")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test reaches a server that the developer's shell names, or stores a run in the checkout."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("TRITON_") and name.removeprefix("TRITON_CASEBOOK_") not in _KEPT:
                patch.delenv(name)
        patch.setenv("TRITON_CASEBOOK_RUNS", str(tmp_path_factory.mktemp("runs")))
        patch.setenv("TRITON_CASEBOOK_DEVICE", "cpu")
        yield


def _litter():
    """Servers also leave files that do not carry our prefix."""
    return {path for path in glob.glob("/dev/shm/*") if "triton_python_backend" in path or "__KMP_" in path}


def pytest_sessionstart(session):
    session.stash[_LITTER] = _litter()


def pytest_sessionfinish(session):
    is_a_worker = hasattr(session.config, "workerinput")  # it would see the files of another's running server
    if not is_a_worker and (left := _litter() - session.stash[_LITTER]):
        print(f"\nFAILED: the tests left {sorted(left)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and would pass that on to the processes under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if scheduling.runs_alone(item):
            item.add_marker("alone")
        item.add_marker(pytest.mark.xdist_group(scheduling.group(item)))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that has been imported


def pytest_runtest_setup(item):
    if "current" in item.fixturenames and not _INSTALLED:
        pytest.skip("it needs a Triton after 2.51: name one in TRITON_CASEBOOK_SERVER")
    if item.get_closest_marker("gpu"):
        from triton_casebook.servers.host import gpu_name

        if not gpu_name():
            pytest.skip("there is no NVIDIA GPU on this machine")


@pytest.fixture(autouse=True)
def own_secrets():
    """A secret or a name that one test registers changes no other test's text."""
    hidden, kept = dict(redactor._hidden), set(redactor._kept)
    yield
    for text, placeholder in list(redactor._hidden.items()):
        if placeholder == redactor.SECRET and text not in hidden:
            del redactor._hidden[text]
    redactor._kept.intersection_update(kept)


@pytest.fixture
def current(monkeypatch):
    """Starts that name no release get the developer's installed server, which is newer than every wheel."""
    monkeypatch.setenv("TRITON_CASEBOOK_SERVER", _INSTALLED)
