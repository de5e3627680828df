"""The ONNX files of a repository's models, each read once."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from triton_casebook.checking.context import Context
from triton_casebook.configs.model import ParsedModel

if TYPE_CHECKING:
    from triton_casebook.configs.onnx_file import NotRead
    from triton_casebook.configs.onnx_graph import Graph


def onnx_graphs(model: ParsedModel, context: Context) -> "dict[str, Graph | NotRead]":
    """What each served version's file holds, if it is there, by its path from the model's folder."""
    files = _onnx_files(model)
    if not files:
        return {}
    graphs = context.once_per_repository(model, _read_all)
    graphs |= _read([path for path in files.values() if path not in graphs])  # a variant may name other files
    return {name: graphs[path] for name, path in files.items()}


def _onnx_files(model: ParsedModel) -> dict[str, Path]:
    if model.runner.backend != "onnxruntime" or not model.folder or not model.names_its_backend_outright:
        return {}
    files = {}
    for version in model.served_versions:
        name = f"{version}/{model.runner.filename}"
        if os.path.isdir(model.folder / name):
            name += "/model.onnx"
        if os.path.isfile(model.folder / name):
            files[name] = model.folder / name
    return files


def _read_all(peers: list[ParsedModel], _: Context) -> "dict[Path, Graph | NotRead]":
    return _read([path for model in peers for path in _onnx_files(model).values()])


def _read(paths: list[Path]) -> "dict[Path, Graph | NotRead]":
    if not paths:
        return {}
    from triton_casebook.configs.onnx_graph import read_graphs

    return read_graphs(paths)
