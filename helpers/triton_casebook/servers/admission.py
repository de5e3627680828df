"""What is refused before a start: a backend that the server lacks, and text that it would run."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.servers.installation import Installation
from triton_casebook.servers.models import Model, Models
from triton_casebook.servers.shell import has_unsafe_string, unsafe_pieces, uses_a_shell
from triton_casebook.versions import Version

_BY_PLATFORM = {name: name for name in ("tensorflow", "tensorrt", "onnxruntime", "pytorch")}
_BY_PLATFORM["torch"] = "pytorch"
# In the order in which Triton tries them.
_BY_SUFFIX = {
    **{"savedmodel": "tensorflow", "graphdef": "tensorflow", "plan": "tensorrt", "onnx": "onnxruntime"},
    **{"xml": "openvino", "pt": "pytorch", "pt2": "pytorch", "py": "python"},
}


def missing_backends(models: Models, backends: Collection[str]) -> dict[str, str]:
    """The backend that each model needs, if it is neither among these nor in the model's own folder."""
    missing = {}
    for name, model in models.items():
        backend = _backend(model)
        brings_it = any(PurePosixPath(file).match("libtriton_*.so") for file in model.files)
        if backend and backend not in backends and not brings_it:
            missing[name] = backend
    return missing


def require_backends(models: Models, installation: Installation) -> None:
    if missing := missing_backends(models, installation.backends):
        needs = "; ".join(f"{name!r} needs the backend {backend!r}" for name, backend in missing.items())
        raise StartFailed(
            f"{needs}. {installation.name} has only: {', '.join(sorted(installation.backends)) or 'none'}. "
            "Set TRITON_CASEBOOK_SERVER to a tritonserver folder that has what is needed, or run this inside "
            "NVIDIA's container (docs/install.md). Or `probe` a server that runs these models, or "
            "`rehearse` an ensemble on stand-ins, which need no other backend."
        )


def require_safe_text(models: Models, release: Version, repository: Path) -> None:
    """``models`` have been written to ``repository``."""
    for name, model in models.items():
        try:
            config = model.config
        except CasebookError as error:  # Triton's own parser may take it
            if uses_a_shell(release) and has_unsafe_string(model.text):
                raise StartFailed(f"{name!r}: {error}") from None
            config = ModelConfig()
        if not _may_run_in_python(model, config):
            continue
        for piece in unsafe_pieces(name, config, release, repository / name):
            does = "passes it to a shell, unquoted" if uses_a_shell(release) else "refuses it"
            raise StartFailed(
                f"The {piece.place} of the model {name!r} holds {' and '.join(map(repr, piece.characters))}, "
                f"and this Triton {does}. Nothing was started. Use only letters, digits, '_', '-' and '.'."
            )


def _backend(model: Model) -> str:
    """Empty for an ensemble, and where Triton must say what is wrong."""
    try:
        config = model.config
    except CasebookError:
        return ""
    if config.HasField("ensemble_scheduling") or config.platform == "ensemble":
        return ""
    if config.backend or config.platform:
        return str(config.backend or _BY_PLATFORM.get(config.platform.partition("_")[0], ""))
    served = {file.split("/")[1] for file in model.files if "/" in file and file.split("/")[0].isdigit()}
    names = {config.default_model_filename} if config.default_model_filename else served
    return next((backend for suffix, backend in _BY_SUFFIX.items() if f"model.{suffix}" in names), "")


def _may_run_in_python(model: Model, config: ModelConfig) -> bool:
    """Backends such as vLLM's are themselves Python, and so is one runtime of PyTorch's."""
    if config.platform == "ensemble" and not config.backend:
        return False
    is_compiled = _backend(model) in set(_BY_SUFFIX.values()) - {"python"}
    return not is_compiled or any(file.endswith(".py") for file in [config.runtime, *model.files])
