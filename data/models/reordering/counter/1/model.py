"""A decoupled model whose worker threads number each response and send it."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device

FINAL = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL
MOST_THREADS, MOST_REPLIES, IDLE_SECONDS = 16, 100_000, 120


class Series:
    """One client's conversation."""

    def __init__(self, sender, requests):
        self.counter = itertools.count()
        self.last_used = time.monotonic()
        # Used only when one sender serves all of the series' requests.
        self.sender = sender if requests else None
        self.requests_left = requests
        self.lock = threading.Lock()

    def close(self):
        if self.sender is not None:
            self.sender.send(flags=FINAL)
            self.sender = None


class TritonPythonModel:
    def initialize(self, args):
        self.device = Device(args)
        self.series = {}
        self.pools = {size: ThreadPoolExecutor(size) for size in range(1, MOST_THREADS + 1)}

    def respond(self, series, sender, replies, work_ms):
        if replies == 0:
            sender.send(flags=FINAL)
        for left in reversed(range(replies)):
            number = next(series.counter)
            sender.send(self.response(number, work_ms), flags=0 if left else FINAL)

    def respond_through_one_sender(self, series, sender, replies, work_ms):
        with series.lock:  # numbering and sending are one step
            for _ in range(replies):
                number = next(series.counter)
                series.sender.send(self.response(number, work_ms))  # the first request's sender
            if sender is not series.sender:
                sender.send(flags=FINAL)
            series.requests_left -= 1
            if series.requests_left == 0:
                series.close()

    def response(self, number, work_ms):
        if work_ms > 0:  # stands in for a response that takes longer to make
            time.sleep(min(work_ms, 1000) / 1000)
        return pb_utils.InferenceResponse([self.device.affine("NUMBER", np.array([number], np.int64))])

    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            key, replies, threads, one_sender, work_ms = (
                self.scalar(request, name)
                for name in ("SERIES", "REPLIES", "THREADS", "ONE_SENDER", "WORK_MS")
            )
            if threads not in self.pools or not 0 <= replies <= MOST_REPLIES:
                refuse(sender, f"THREADS must be 1 to {MOST_THREADS}, and REPLIES 0 to {MOST_REPLIES}")
                continue
            if key not in self.series:
                self.forget(IDLE_SECONDS)
                self.series[key] = Series(sender, one_sender)
            series = self.series[key]
            series.last_used = time.monotonic()
            respond = self.respond_through_one_sender if one_sender else self.respond
            self.pools[threads].submit(work, respond, series, sender, replies, work_ms)

    def scalar(self, request, name):
        tensor = pb_utils.get_input_tensor_by_name(request, name)
        return 0 if tensor is None else int(self.device.numpy(tensor)[0])

    def forget(self, idle_seconds):
        """Drop old series, and close any request that a vanished client left open."""
        for key, series in list(self.series.items()):
            if time.monotonic() - series.last_used >= idle_seconds:
                with series.lock:
                    self.series.pop(key).close()

    def finalize(self):
        for pool in self.pools.values():
            pool.shutdown()
        self.forget(0)


def work(respond, series, sender, replies, work_ms):
    try:
        respond(series, sender, replies, work_ms)
    except Exception as error:  # a pool would swallow it, and the client would wait in vain
        refuse(sender, repr(error))


def refuse(sender, text):
    sender.send(pb_utils.InferenceResponse([], error=pb_utils.TritonError(text)), flags=FINAL)
