"""What a client gets from a real Triton, for the models of ``mistakes.py`` and ``graphs.py``."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import tritonclient.grpc as grpcclient
from tritonclient.utils import InferenceServerException

from model_files.mistakes import HELPERS, write_model
from triton_casebook import Models, start_triton
from triton_casebook.ensembles import check
from triton_casebook.servers import Model

_NEEDS_AUTO_COMPLETE = Models({"never_loaded": Model('backend: "python"')})  # as a user's server has it
_SECONDS, _HANG_SECONDS = 60, 4


@contextmanager
def loading_from(repository, version=None):
    """A client of a server that loads the models of ``repository`` when it is asked to."""
    args = [f"--model-repository={repository}", "--model-control-mode=explicit", "--exit-timeout-secs=1"]
    with start_triton(_NEEDS_AUTO_COMPLETE, version, args=args) as server, server.client() as client:
        yield client


def refusal(client, name):
    try:
        client.load_model(name, client_timeout=_SECONDS)
    except InferenceServerException as error:
        return f"error: {error}"
    return None


def observe(client, name, sent, may_hang=False):
    """Load the model, and send it 1 and perhaps 2, or "hi 1" and "hi 2"."""
    if error := refusal(client, name):
        return error
    config = client.get_model_config(name).config
    seconds = _HANG_SECONDS if may_hang else _SECONDS

    def ask(number, **options):
        try:
            return _values(client.infer(name, _inputs(config, number), client_timeout=seconds, **options))
        except InferenceServerException as error:
            return f"error: {error}"

    if sent == "once":
        return ask(1)
    if sent == "twice":
        return f"{ask(1)} {ask(2)}"
    if sent == "sequence":
        ask(1, sequence_id=1, sequence_start=True)
        return ask(2, sequence_id=1, sequence_end=True)
    if sent == "stream":
        return _streamed(client, config, seconds)
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda number: (ask(number), time.monotonic()), (1, 2)))
    if sent == "overlapping":  # each takes half a second
        return "one after the other" if abs(answers[0][1] - answers[1][1]) > 0.4 else "together"
    return " ".join(answer for answer, _ in answers)


def _inputs(config, number):
    is_text = config.input[0].data_type == grpcclient.model_config_pb2.TYPE_STRING
    value = np.array([b"hi %d" % number], object) if is_text else np.array([number], np.float32)
    value = value[None] if config.max_batch_size else value
    return [
        grpcclient.InferInput("IN", value.shape, "BYTES" if is_text else "FP32").set_data_from_numpy(value)
    ]


def _values(result):
    arrays = {each.name: result.as_numpy(each.name) for each in result.get_response().outputs}
    return str({name: f"{array.tolist()} {array.dtype}" for name, array in arrays.items()}).replace(
        "\\\\", "\\"
    )


def _streamed(client, config, seconds):
    arrived, heard, ends = queue.Queue(), [], 0
    client.start_stream(lambda result, error: arrived.put((result, error)))
    try:
        for number in (1, 2):
            client.async_stream_infer(config.name, _inputs(config, number), enable_empty_final_response=True)
        while ends < 2:
            result, error = arrived.get(timeout=seconds)
            if error:
                return f"error: {error}"
            heard.append(_values(result))
            ends += result.get_response().parameters["triton_final_response"].bool_param
    except queue.Empty:
        heard.append("no end")
    finally:
        client.stop_stream(cancel_requests=True)
    return " ".join(heard)


def try_mistakes(folder, mistakes, version=None):
    """For each, what the faulty model and its sound twin did."""
    for name, files in HELPERS.items():
        write_model(folder / name, *files)
    with loading_from(folder, version) as client:
        for name in HELPERS if any("InferenceRequest(" in each.code for each in mistakes.values()) else ():
            client.load_model(name, client_timeout=_SECONDS)
        for name, mistake in mistakes.items():
            seen = []
            for label, is_faulty in ((f"{name}-faulty", True), (f"{name}-sound", False)):
                mistake.write(folder / label, is_faulty)
                may_hang = is_faulty and any(word in mistake.seen for word in ("DEADLINE", "no end"))
                seen.append(observe(client, label, mistake.sent, may_hang))
                if not may_hang:
                    client.unload_model(label)
            yield name, *seen


def compare_loads(repository):
    """For each model: its name, why Triton refuses it, ``check``'s errors, and whether ``check`` doubts."""
    result = check(repository, deployed=True)
    pending, crashed = result.models[::-1], set()
    while pending:  # a server that crashes is replaced, and its last model gets a second try
        with loading_from(repository) as client, suppress(InferenceServerException):
            while pending:
                model = pending.pop()
                findings = result.findings_for(model)
                errors = [finding.message for finding in findings if finding.severity == "error"]
                doubts = model in result.unjudged or any(each.code == "onnx-mismatch" for each in findings)
                refused = refusal(client, model.name)
                if refused and "UNAVAILABLE]" in refused and model not in crashed:
                    crashed.add(model)
                    pending.append(model)
                    break
                yield model.name, refused, errors, doubts
                client.unload_model(model.name)
