"""Compare ``check --deployed`` with a real Triton on whether each mutant model loads.

Python models run on the real Python backend. The others run on ``idle_backend.c``, so for them only core's
checks are compared, and not what ONNX Runtime, PyTorch or TensorRT would say of their files.
"""

import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from check.mutants import PYTHON_SHARE, STEPS, Mutant, mutant
from triton_casebook import Models, start_triton
from triton_casebook.ensembles import check
from triton_casebook.servers import Model, choose_installation

COMPILER = shutil.which("cc")
IDLE_BACKENDS = ("onnxruntime", "pytorch", "tensorrt", "tensorflow", "identity")
_NEEDS_AUTO_COMPLETE = Models({"never_loaded": Model('backend: "python"')})  # as a user's server has it
_LOAD_SECONDS = 60
_HANGS_AFTER = re.compile(r"Python model file not found.*|Model name must end with.*")
_NEEDS_A_GPU = re.compile(r"no GPUs are available|does not support GPUs|unsupported gpu id \d")
_A_BACKEND_WOULD_COMPLETE = re.compile(
    r"must specify '(dims|data_type)'|empty reshape"
    r"|unknown (source input|target output)|inconsistent|non-existing"
)


@dataclass
class Comparison:
    counts: Counter = field(default_factory=Counter)
    changed: set = field(default_factory=set)
    disagreements: list = field(default_factory=list)
    refusals: list = field(default_factory=list)  # of (model, Triton's words, check's codes)


class Loader(ExitStack):
    """One server with explicit model control. It is started again after a mutant has hung or crashed it."""

    def __init__(self, scratch, repository, version):
        super().__init__()
        backends = scratch / "backends"
        backends.mkdir()
        real = choose_installation(version).program().backend_folder / "python"
        (backends / "python").symlink_to(real)
        library, source = scratch / "idle.so", Path(__file__).with_name("idle_backend.c")
        subprocess.run([COMPILER, "-shared", "-fPIC", "-o", library, source], check=True, timeout=60)
        for name in IDLE_BACKENDS:
            (backends / name).mkdir()
            shutil.copy(library, backends / name / f"libtriton_{name}.so")
        self.version, self.server = version, None
        self.args = [
            f"--model-repository={repository}",
            f"--backend-directory={backends}",
            "--model-control-mode=explicit",
        ]

    def refusal(self, name):
        """Why Triton does not load the model, in its own words. None if it loads."""
        if self.server is None:
            self.server = self.enter_context(start_triton(_NEEDS_AUTO_COMPLETE, self.version, args=self.args))
            assert re.search(r"strict_model_config +\| 0", self.server.log()), "auto-complete must be on"
            self.stub = service_pb2_grpc.GRPCInferenceServiceStub(self.enter_context(self.server.channel()))
        logged = len(self.server.log())
        request = service_pb2.RepositoryModelLoadRequest(model_name=name)
        call = self.stub.RepositoryModelLoad.future(request, timeout=_LOAD_SECONDS)
        while True:
            try:
                error = call.exception(timeout=0.5)
                break
            except grpc.FutureTimeoutError:
                if cause := _HANGS_AFTER.search(self.server.log()[logged:]):
                    return self._restart(f"(hangs) {cause[0]}")
        if error and error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            time.sleep(0.2)
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED or not self.server.is_alive():
                return self._restart(f"(hangs or crashes) {self.server.log()[logged:][:300]}")
        complaints = [
            line for line in self.server.log()[logged:].splitlines() if re.match(r"E\d{4} |\[libproto", line)
        ]
        self.server.call("RepositoryModelUnload", model_name=name)
        return "\n".join([*complaints, error.details()]) if error else None

    def _restart(self, cause):
        self.close()
        self.server = None
        return cause


def compare_loads(seeds, version=None, python_share=PYTHON_SHARE):
    version = choose_installation(version).release
    mutants = {f"m{seed}": mutant(seed, python_share) for seed in seeds}
    outcome = Comparison()
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch, "models")
        steps = {name: Mutant(text, {"1": None}) for name, text in STEPS.items()}
        for name, each in (steps | mutants).items():
            each.write(repository / name)
        found = check(repository, triton=version, deployed=True)
        models = {model.name: model for model in found.models}
        with Loader(Path(scratch), repository, version) as loader:
            for name, each in mutants.items():
                refusal, findings = loader.refusal(name), found.findings_for(models[name])
                if refusal and refusal.startswith("(hangs or crashes)"):  # the last one's unload may be why
                    refusal = loader.refusal(name)
                verdict = _verdict(models[name], findings, refusal)
                outcome.counts[verdict] += 1
                outcome.counts["on the real Python backend"] += models[name].runner.backend == "python"
                outcome.changed.update(each.changes)
                errors = list(filter(_stops_loading, findings))
                if refusal:
                    refusal = refusal.replace(str(repository), "/models")
                    outcome.refusals.append((name, refusal, sorted({error.code for error in errors})))
                if verdict == "disagree":
                    said = "; ".join(error.message for error in errors) or "no error"
                    outcome.disagreements.append(
                        f"{name} {each.changes}: check: {said}\n    Triton: {refusal or 'loads'}"
                    )
    return outcome


def _stops_loading(finding):
    """The idle backends include TensorFlow's in every release, and a hang shows only with a request."""
    return finding.severity == "error" and finding.code not in ("dropped-backend", "ordered-decoupled-hang")


def _verdict(model, findings, refusal):
    errors = [finding for finding in findings if _stops_loading(finding)]
    if bool(errors) == bool(refusal):
        return "agree: refused" if refusal else "agree: loads"
    is_idle = model.runner.backend != "python" and not model.is_ensemble
    if refusal is None:
        return (
            "not compared: left to a real backend"
            if is_idle and all(map(_is_for_the_backend, errors))
            else "disagree"
        )
    falls_back_to_cpu = any(
        group.gpus and group.kind == group.KIND_AUTO for group in model.config.instance_group
    )
    if _NEEDS_A_GPU.search(refusal) or (falls_back_to_cpu and "KIND_CPU but specifies" in refusal):
        return "not compared: needs a GPU"
    lacks_a_list = model.runner.backend == "onnxruntime" and not (model.config.input and model.config.output)
    may_complete = (
        lacks_a_list or model.completes_itself or model.batches is None or model.runner.backend == "identity"
    )
    if is_idle and may_complete and _A_BACKEND_WOULD_COMPLETE.search(refusal):
        return "not compared: left to a real backend"
    depends_on_the_server = {"invalid-backend", "missing-file"}
    if any(finding.severity == "warning" and finding.code in depends_on_the_server for finding in findings):
        return "refused, with a warning: it depends on what the server has"
    return "disagree"


def _is_for_the_backend(finding):
    """What core leaves to the backend to refuse."""
    phrases = ("has a batch of", "for version", "crashes the backend")
    return finding.code == "missing-model-file" or any(phrase in finding.message for phrase in phrases)
