"""The model files that ``check`` did not read."""

import os
from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.model_files import onnx_graphs
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import NOT_JUDGED
from triton_casebook.configs.folders import list_folder
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import readings

_ASK_A_SERVER = "Load it: `triton-casebook probe --serve` does, on an installed server."


@rule("model-file-not-read", "info", NOT_JUDGED, scope="folder")
def model_file_not_read(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A model's own file is there, but was not read, so the config was not held against it. `check` reads
    only `model.py` and ONNX files: not TensorRT, PyTorch, TensorFlow, OpenVINO or any other backend's. It
    also cannot read a Git LFS pointer, a damaged file, code that does not parse, or an `execute` that is
    defined in another file. An ONNX output counts too if inference cannot tell whether one of its sizes
    varies. Load the model on a real server to settle it.
    """
    if model.is_ensemble or model.folder is None or model in context.strays:
        return
    backend = model.runner.backend
    if backend == "python":
        unread = {
            each.code.name: each.trace.gap
            for each in readings(model)
            if each.trace.gap and each.code.may_define_model
        }
        if model.code is None:
            unread = dict.fromkeys(_present(model, model.runner.filename), "it cannot be opened")
    elif backend == "onnxruntime":
        graphs = onnx_graphs(model, context)
        unread = {}
        for name, graph in graphs.items():
            if isinstance(graph, Exception):
                unread[name] = str(graph)
            elif shapeless := [
                n
                for n, t in graph.outputs.items()
                if (t.dims is None or t.unsure - {0}) and n in model.declared("output")
            ]:
                unread[name] = f"it does not settle the shape of the output '{shapeless[0]}'"
        if not graphs:
            unread = dict.fromkeys(_present(model, model.runner.filename), "it is no ONNX file")
    else:
        reason = (
            f"check does not read the files of the backend '{backend}'"
            if backend
            else "its backend is not known"
        )
        unread = dict.fromkeys(_present(model, model.runner.filename)[-1:], reason)
    for name, reason in unread.items():
        yield Problem((), f"The config was not held against all of {name}: {reason}.", _ASK_A_SERVER)


def _present(model: ParsedModel, filename: str) -> list[str]:
    """The served versions' files of that name. With no name, a backend may read any."""
    found = []
    for version in model.served_versions if model.folder else ():
        assert model.folder
        if filename and os.path.exists(f"{model.folder}/{version}/{filename}"):
            found.append(f"{version}/{filename}")
        elif not filename:
            listing = list_folder(model.folder / str(version))
            found += [f"{version}/{n}" for n in (*listing.files, *listing.folders) if not n.startswith(".")][
                :1
            ]
    return found
