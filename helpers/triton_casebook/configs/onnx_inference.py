"""A program that infers the outputs' shapes of each ONNX file in a folder, and writes them beside it.

Inference is native code, which an odd graph can crash or keep busy, so it has a process of its own. Each
graph is also tried with two sizes for its variable dimensions, which shows what depends on them.
"""

import contextlib
import faulthandler
import sys
from pathlib import Path

import onnx
import psutil

_SIZES = {"open": None, "small": 64, "large": 128}
_MOST_MEMORY = 1 << 30


def outputs(model: onnx.ModelProto, size: int | None) -> bytes:
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    if size:
        model.graph.ClearField("value_info")
        for dim in (dim for each in model.graph.input for dim in each.type.tensor_type.shape.dim):
            if dim.dim_value <= 0:
                dim.dim_value = size
    graph = onnx.shape_inference.infer_shapes(model, data_prop=bool(size)).graph
    return onnx.GraphProto(output=graph.output).SerializeToString()


def main(folder: Path, seconds: int) -> None:
    faulthandler.dump_traceback_later(seconds, exit=True)
    if sys.platform == "linux":
        process = psutil.Process()
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + _MOST_MEMORY,) * 2)
    paths = sorted(folder.iterdir())
    for run, size in _SIZES.items():
        for path in paths:
            with contextlib.suppress(Exception):  # the graph's shapes then stay unknown
                inferred = outputs(onnx.ModelProto.FromString(path.read_bytes()), size)
                path.with_suffix(f".{run}").write_bytes(inferred)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
