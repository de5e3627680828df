"""Run a reader's own client function against the live server, and see whether it left a slot held."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tritonclient.grpc as grpcclient

from triton_casebook.runs.signatures import START_FLAG
from triton_casebook.servers import Triton


class MicrophoneFailed(Exception):
    pass


def _microphone(chunks: Sequence[bytes], then_fails: bool) -> Iterator[bytes]:
    yield from chunks
    if then_fails:
        raise MicrophoneFailed


def ends_its_sequence(
    server: Triton, transcribe: Callable[..., object], chunks: Sequence[bytes], then_fails: bool
) -> bool:
    """Whether ``transcribe(send, microphone)`` sends all of ``chunks`` as one sequence, and ends it.

    The model waits a minute, so a sequence that it no longer knows was ended.
    """
    sequence, sent, heard_before = 1 + secrets.randbelow(2**48), [], []
    with server.client() as client:

        def infer(chunk: bytes, start: bool, end: bool) -> int:
            audio = grpcclient.InferInput("AUDIO", [1, len(chunk)], "UINT8")
            audio.set_data_from_numpy(np.frombuffer(chunk, np.uint8).reshape(1, -1))
            flags = {"sequence_id": sequence, "sequence_start": start, "sequence_end": end}
            result = client.infer(server.model("listener_roomy"), [audio], **flags)
            return int(result.as_numpy("HEARD_BEFORE").item())

        def send(chunk: bytes, start: bool = False, end: bool = False) -> None:
            heard_before.append(infer(chunk, start, end))
            sent.append(chunk)

        def was_left_open() -> bool:
            try:
                infer(b"\0", start=False, end=True)  # which frees the slot
            except grpcclient.InferenceServerException as error:
                if START_FLAG not in str(error):
                    raise
                return False
            return True

        try:
            with contextlib.suppress(MicrophoneFailed):
                transcribe(send, _microphone(chunks, then_fails))
        finally:
            is_held = was_left_open()
    audio_sent = [chunk for chunk in sent if chunk in chunks]
    return not is_held and audio_sent == list(chunks) and heard_before == list(range(len(sent)))
