"""Usage: python client.py HOST:PORT, with Triton's gRPC port.

The exit status is 1 if the fault is seen, 0 if it is not, and 2 if something else goes wrong.
"""

import queue
import sys

import numpy as np
import tritonclient.grpc as grpcclient
from tritonclient.utils import InferenceServerException

MODEL = "model"
RESPONSES = 3
SECONDS = 3  # without a response, after which a request counts as hung


def responses_to_a_new_client(url):
    arrived, count = queue.Queue(), 0
    tensor = grpcclient.InferInput("IN", [1, 1], "INT32")
    tensor.set_data_from_numpy(np.zeros([1, 1], np.int32))
    with grpcclient.InferenceServerClient(url) as client:
        client.start_stream(lambda result, error: arrived.put(error))
        client.async_stream_infer(MODEL, [tensor])
        try:
            while count < RESPONSES:
                if error := arrived.get(timeout=SECONDS):
                    raise error
                count += 1
        except queue.Empty:
            pass
        finally:
            client.stop_stream(cancel_requests=True)
    return count


def main(url):
    counts = []
    for number in (1, 2):
        counts.append(responses_to_a_new_client(url))
        print(f"Client {number} got {counts[-1]} of {RESPONSES} responses.")
    is_ready = grpcclient.InferenceServerClient(url).is_model_ready(MODEL, client_timeout=20)
    print(f"The model reports that it is {'ready' if is_ready else 'not ready'}.")
    return 0 if counts == [RESPONSES, RESPONSES] else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        print(__doc__)
        sys.exit(2)
    try:
        status = main(sys.argv[1])
    except InferenceServerException as error:
        print(f"Cannot use the server: {error}")
        status = 2
    sys.exit(status)
