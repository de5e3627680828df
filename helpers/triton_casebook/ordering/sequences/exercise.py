"""Run a reader's own client function against the live server, and see whether it left a slot held."""

import contextlib
import secrets
from collections.abc import Callable, Iterable

import numpy as np
import tritonclient.grpc as grpcclient

from triton_casebook.runs.signatures import START_FLAG
from triton_casebook.servers import Triton


def ends_its_sequence(server: Triton, transcribe: Callable[..., object], chunks: Iterable[bytes]) -> bool:
    """Whether ``transcribe(send, chunks)`` sends chunks in one sequence and ends it, though ``chunks`` may
    raise ``EOFError``. The model waits a minute, so a sequence that it no longer knows was ended."""
    sequence, heard_before = 1 + secrets.randbelow(2**48), []
    with server.client() as client:

        def send(chunk: bytes, start: bool = False, end: bool = False) -> None:
            audio = grpcclient.InferInput("AUDIO", [1, len(chunk)], "UINT8")
            audio.set_data_from_numpy(np.frombuffer(chunk, np.uint8).reshape(1, -1))
            flags = {"sequence_id": sequence, "sequence_start": start, "sequence_end": end}
            result = client.infer(server.model("listener_roomy"), [audio], **flags)
            heard_before.append(result.as_numpy("HEARD_BEFORE").item())

        with contextlib.suppress(EOFError):
            transcribe(send, chunks)
        was_one_sequence = len(heard_before) > 1 and heard_before == list(range(len(heard_before)))
        try:
            send(b"\0", end=True)  # this also frees the slot, if it was left held
        except grpcclient.InferenceServerException as error:
            if START_FLAG not in str(error):
                raise
            return was_one_sequence
    return False
