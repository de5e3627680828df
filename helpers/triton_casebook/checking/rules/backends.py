"""The backend and platform that a config names, and what that backend refuses."""

import os
from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import CONFIG
from triton_casebook.configs.backends import BY_PLATFORM, RUNNERS
from triton_casebook.configs.environment import STUB, has_own_stub
from triton_casebook.configs.findings import likely_spelling, listed
from triton_casebook.configs.model import CONFIG_NAME, ParsedModel
from triton_casebook.configs.source import is_placeholder
from triton_casebook.configs.tensors import type_name
from triton_casebook.versions import RELEASE_CHANGES

_PAIRED = ("tensorflow", "tensorrt", "onnxruntime", "pytorch")  # Triton holds these to their own platforms
_KNOWN = (
    *_PAIRED,
    *("python", "openvino", "dali", "fil", "vllm", "tensorrtllm", "fastertransformer", "hugectr"),
    *("identity", "repeat", "square"),
)
_SYNONYMS = {
    **{platform: runner.backend for platform, runner in BY_PLATFORM.items()},
    **dict.fromkeys(["onnx", "ort"], "onnxruntime"),
    **dict.fromkeys(["torch", "libtorch", "torchscript"], "pytorch"),
    **dict.fromkeys(["trt", "plan"], "tensorrt"),
    **dict.fromkeys(["tf", "savedmodel"], "tensorflow"),
    **dict.fromkeys(["py", "python3", "python_backend"], "python"),
    **dict.fromkeys(["trtllm", "tensorrt_llm"], "tensorrtllm"),
}


@rule("invalid-backend", "error", CONFIG, scope="folder")
def invalid_backend(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """`platform` is not one that Triton knows, `backend` is a platform's name or a misspelling, or the two do
    not go together. `backend` alone is enough for all but TensorFlow: `python`, `onnxruntime`, `pytorch`,
    `tensorrt`. A `runtime` must be that backend's own library, or lie in the model's folder.

    With `--deployed`, it is also an error that neither the config nor the files say which backend to use, or
    that a PyTorch model has no config. It is a warning that a backend or a repository agent is not one of
    NVIDIA's, so that the server must supply it.
    """
    config = model.config
    if not model.readable:
        if context.deployed and not (model.obstacle or model in context.strays):
            yield from _without_config(model)
        return
    if context.deployed:
        for agent in config.model_repository_agents.agents:
            if agent.name != "checksum":
                message = f"The repository agent '{agent.name}' is not in NVIDIA's container."
                yield Problem(("model_repository_agents",), message, "Install it on the server.", "warning")
    if model.is_ensemble or config.platform == "ensemble" or not model.names_its_backend_outright:
        return
    backend, platform, _ = model.runner
    if not backend:
        yield from _no_backend(model, context)
    elif backend not in _KNOWN:
        yield from _unknown_backend(model, context)
    elif backend in _PAIRED and not platform:
        message = "TensorFlow needs a platform, and no model.savedmodel or model.graphdef shows which."
        yield Problem(
            ("backend",), message, 'Write platform: "tensorflow_savedmodel".', usual_in_checkout=True
        )
    elif backend in _PAIRED and (platform not in BY_PLATFORM or BY_PLATFORM[platform].backend != backend):
        fitting = listed(name for name, runner in BY_PLATFORM.items() if runner.backend == backend)
        message = f"The backend '{backend}' does not go with the platform '{platform}'."
        yield Problem(("platform",), message, f"Remove platform, or write the backend's own: {fitting}.")
    elif platform == "torch_aoti" and context.has("torch-aoti") is False:
        since = RELEASE_CHANGES["torch-aoti"].first_in.named_like(context.triton)
        yield Problem(("platform",), f"'torch_aoti' needs Triton {since}.", "Upgrade, or export TorchScript.")
    elif config.runtime and not is_placeholder(config.runtime):
        yield from _runtime(model)


def _without_config(model: ParsedModel) -> Iterator[Problem]:
    if model.runner.backend == "pytorch":
        message = f"'{model.name}' has no {CONFIG_NAME}, and the PyTorch backend cannot complete one."
        yield Problem((), message, f"Write a {CONFIG_NAME} with its inputs and outputs.")
    elif not model.runner.backend:
        message = f"'{model.name}' has no {CONFIG_NAME}, and none of its files shows which backend to use."
        yield Problem((), message, f"Write a {CONFIG_NAME} that names the backend.")


def _backend_meant(word: str) -> str | None:
    return _SYNONYMS.get(word.lower()) or likely_spelling(word, _KNOWN, 0.85)


def _no_backend(model: ParsedModel, context: Context) -> Iterator[Problem]:
    if platform := model.config.platform:
        fix = f"Write a backend instead, or one of {listed([*BY_PLATFORM, 'ensemble'], 8)}."
        if (backend := _backend_meant(platform)) and backend != "tensorflow":
            fix = f'Remove platform, and write backend: "{backend}".'
        elif meant := likely_spelling(platform, [*reversed(BY_PLATFORM), "ensemble"], 0.6):
            fix = f'Write platform: "{meant}".'
        yield Problem(("platform",), f"Triton has no platform '{platform}'.", fix)
    elif context.deployed and model.versions:
        usual = listed(runner.filename for runner in reversed(RUNNERS))
        first = model.listing.folders[0] if model.listing else "1"
        message = (
            f"The config names no backend, and Triton finds no file in {first}/ that shows one ({usual})."
        )
        yield Problem((), message, 'Add a backend, such as backend: "python".')


def _unknown_backend(model: ParsedModel, context: Context) -> Iterator[Problem]:
    backend = model.runner.backend
    if model.config.runtime or _brings(model, f"libtriton_{backend}.so"):
        return
    message = f"Triton has no backend '{backend}', unless you have installed one of that name."
    if backend in BY_PLATFORM or backend == "ensemble":
        message = f"'{backend}' is a platform, not a backend."
        yield Problem(("backend",), message, f'Remove backend, and write platform: "{backend}".')
    elif meant := _backend_meant(backend):
        numbered = backend.rstrip("0123456789") == meant and backend not in _SYNONYMS
        doubt = "a second build of a backend is often named so" if numbered else ""
        yield Problem(("backend",), message, f'Write backend: "{meant}".', doubt=doubt)
    elif context.deployed:
        fix = f"Make sure that the server has backends/{backend}/, or name another backend."
        yield Problem(("backend",), message, fix, "warning")


def _runtime(model: ParsedModel) -> Iterator[Problem]:
    backend, runtime = model.runner.backend, model.config.runtime
    if runtime == "model.py":
        if backend in ("python", "onnxruntime", "tensorrt", "tensorflow", "openvino"):
            yield Problem(
                ("runtime",), f"The backend '{backend}' has no runtime 'model.py'.", "Remove runtime."
            )
    elif os.path.normpath(runtime).startswith(".."):
        message = f"The runtime '{runtime}' lies outside the folders that Triton searches."
        yield Problem(("runtime",), message, "Put the library in the model's folder, and give only its name.")
    elif runtime != f"libtriton_{backend}.so" and not _brings(model, runtime):
        message = (
            f"The runtime '{runtime}' is not the backend's own library, and is not in the model's folder."
        )
        fix = "Remove runtime, or add that library."
        yield Problem(("runtime",), message, fix, usual_in_checkout=runtime.endswith(".so"))


def _brings(model: ParsedModel, library: str) -> bool:
    """Triton looks for a backend's library in the model's own folders first."""
    places = ["", *map(str, model.served_versions)]
    return bool(model.folder) and any(os.path.isfile(f"{model.folder}/{place}/{library}") for place in places)


@rule("dropped-backend", "warning", CONFIG, scope="folder")
def dropped_backend(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """NVIDIA's container has no TensorFlow backend from Triton 2.56 (25.03), as its build script shows. Stay
    on 25.02, build the backend yourself, or convert the model to ONNX. It is reported with such a `--triton`,
    and is then an error with `--deployed`. With `--deployed` alone it is info.
    """
    dropped = context.has("tensorflow-dropped")
    if not (dropped or (dropped is None and context.deployed)) or model in context.strays:
        return
    if model.runner.backend == "tensorflow" and not _brings(model, "libtriton_tensorflow.so"):
        change = RELEASE_CHANGES["tensorflow-dropped"]
        yield Problem(
            ("platform",) if model.config.platform else ("backend",),
            f"From Triton {change.first_in.named_like(context.triton)}, NVIDIA's container has no TensorFlow "
            "backend, so the model does not load.",
            "Stay on 25.02, build the backend yourself, or convert the model to ONNX.",
            context.stops_a_model if dropped else "info",
            versions=f"Triton {change.span.words()} (read from source)",
        )


@rule("rebuild-needed", "warning", CONFIG, scope="folder")
def rebuild_needed(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The model holds something that was built for one release: a TensorRT plan, a TensorRT-LLM engine, a
    compiled `model.pt2`, a Python stub or a backend library. Build it again in the new container. It is
    reported only with `--from`. These files are not opened, so a plan that was built as version-compatible is
    reported too.
    """
    old, new = context.upgrade_from, context.triton
    if not (old and new) or old[:2] == new[:2] or model.is_ensemble or model in context.strays:
        return
    backend, platform, _ = model.runner
    built = {
        "A TensorRT plan loads only in the TensorRT version that built it": backend == "tensorrt",
        "An engine loads only in the TensorRT-LLM version that built it": backend == "tensorrtllm",
        "A compiled model.pt2 depends on the PyTorch version that built it": platform == "torch_aoti",
        f"The model's own {STUB} must match the server's Python backend": has_own_stub(model),
        f"The model's own libtriton_{backend}.so is linked against one container": _brings(
            model, f"libtriton_{backend}.so"
        ),
    }
    for reason in filter(built.get, built):
        yield Problem(
            ("platform",) if model.config.platform else ("backend",),
            f"{reason}. One built for {old.name} is likely to fail on {new.name}.",
            f"Build it again in the container {new.container}.",
            versions=f"Triton {new.short}, after {old.short} (not run)",
            subject=reason,
        )


@rule("backend-limit", "warning", CONFIG)
def backend_limit(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The config asks for something that its backend refuses at load. PyTorch needs its outputs listed,
    and has no unsigned integer wider than 8 bits. ONNX Runtime knows only a few execution accelerators. These
    were read from the backends' source and tests, and not run.
    """
    config, backend = model.config, model.runner.backend
    if backend == "pytorch" and config.runtime != "model.py" and model.runner.platform != "torch_aoti":
        if model.file and not config.output and model.knows("output"):
            message = "The config lists no output, and the PyTorch backend completes none."
            yield Problem((), message, "List the model's inputs and outputs.", usual_in_checkout=True)
        for side in ("input", "output"):
            for index, tensor in enumerate(getattr(config, side)):
                if (kind := type_name(tensor.data_type)) in ("TYPE_UINT16", "TYPE_UINT32", "TYPE_UINT64"):
                    message = f"The PyTorch backend has no {kind}, which {side} '{tensor.name}' is."
                    yield Problem((side, index), message, "Use a signed type.", tensors=(tensor.name,))
    elif backend == "onnxruntime":
        for device, known in (("gpu", ["tensorrt", "cuda"]), ("cpu", ["openvino"])):
            field = f"{device}_execution_accelerator"
            for index, each in enumerate(getattr(config.optimization.execution_accelerators, field)):
                if each.name not in known and not is_placeholder(each.name):
                    at = ("optimization", 0, "execution_accelerators", 0, field, index)
                    message = f"ONNX Runtime has no {field} '{each.name}'."
                    yield Problem(at, message, f"Remove it. The backend knows {listed(known)}.")
