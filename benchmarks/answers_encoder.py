"""Probe a real sentence encoder, with and without the padding in its mean.

The models' Python needs the encoder's libraries, so make one outside the checkout:

    python3.11 -m venv ENV && ENV/bin/pip install "numpy<2" onnxruntime "tokenizers<1" huggingface_hub
    ENV/bin/hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir FOLDER
    TRITON_CASEBOOK_MODEL_PYTHON=ENV/bin/python python benchmarks/answers_encoder.py FOLDER
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import tritonclient.grpc as grpcclient

from triton_casebook.answers.sentences import SENTENCES
from triton_casebook.probe import probe
from triton_casebook.probe.findings import ANSWERS
from triton_casebook.servers import Model, Models, Triton, start_triton

CONFIG = """backend: "python"
max_batch_size: 16
dynamic_batching { max_queue_delay_microseconds: 2000 }
input { name: "TEXT" data_type: TYPE_STRING dims: [ 1 ] }
output { name: "VECTOR" data_type: TYPE_FP32 dims: [ 384 ] }
instance_group { kind: KIND_CPU }
"""
CODE = """
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args):
        self.session = onnxruntime.InferenceSession(str(Path(__file__).with_name("weights.bin")))
        self.tokenizer = tokenizers.Tokenizer.from_file(str(Path(__file__).with_name("tokenizer.json")))

    def execute(self, requests):
        texts = [pb_utils.get_input_tensor_by_name(each, "TEXT").as_numpy() for each in requests]
        encoded = [self.tokenizer.encode(text.decode()).ids for rows in texts for text in rows.flat]
        encoded = [[each for each in row if each] for row in encoded]  # its file pads all to 128
        ids = np.array([row + [0] * (max(map(len, encoded)) - len(row)) for row in encoded])
        mask = (ids > 0).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        hidden = self.session.run(None, inputs)[0]
        vectors = POOLING
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        parts = np.split(vectors, np.cumsum([len(rows) for rows in texts])[:-1])
        return [pb_utils.InferenceResponse([pb_utils.Tensor("VECTOR", part.copy())]) for part in parts]
"""
POOLINGS = {"padded": "hidden.mean(axis=1)", "masked": "(hidden * mask[..., None]).sum(axis=1)"}


def lowest_cosine(server: Triton, model: str) -> float:
    """Between a sentence's vector alone, and in one batch with the others."""

    def encode(*texts: str) -> np.ndarray:
        rows = grpcclient.InferInput("TEXT", [len(texts), 1], "BYTES")
        rows.set_data_from_numpy(np.array(texts, object).reshape(-1, 1))
        return server.client().infer(model, [rows], client_timeout=60).as_numpy("VECTOR")

    return float((np.concatenate(list(map(encode, SENTENCES))) * encode(*SENTENCES)).sum(axis=1).min())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    files = {"1/weights.bin": folder / "onnx/model.onnx", "1/tokenizer.json": folder / "tokenizer.json"}
    models = {
        name: Model(
            CONFIG, {"1/model.py": CODE.replace("POOLING", pooling).encode(), **files}, is_complete=True
        )
        for name, pooling in POOLINGS.items()
    }
    with tempfile.TemporaryDirectory() as runs, start_triton(Models(models), device="cpu") as server:
        os.environ["TRITON_CASEBOOK_RUNS"] = runs
        for name in models:
            result = probe(server.url, name, load=True)
            trial = result.run[ANSWERS]
            print(result)
            print(f"  largest distance {trial.history['distance'].max():.2g}, in {trial.seconds:.1f} s")
            print(f"  the first trial took {result.run.trials[0].seconds:.1f} s")
            print(f"  lowest cosine of alone against batched: {lowest_cosine(server, name):.6f}\n")


if __name__ == "__main__":
    main()
