"""What ordering costs: the resequencer on a live stream, order analysis, and the picture of a long run."""

import contextlib
import secrets
import statistics
import threading
import time
import timeit

import numpy as np
import pandas as pd
import tritonclient.grpc as grpcclient

from triton_casebook import Models, start_triton
from triton_casebook.ordering import Resequencer, analyse_order, draw_lateness

PAIRS = 16


def stream_seconds(server, requests, replies, resequence):
    """The time to get every response through ``tritonclient``, and the share that came late."""
    values = {"SERIES": secrets.randbits(62), "REPLIES": replies, "THREADS": 1, "ONE_SENDER": 0}
    inputs = []
    for name, value in values.items():
        kind = "INT64" if name == "SERIES" else "INT32"
        inputs.append(
            grpcclient.InferInput(name, [1], kind).set_data_from_numpy(np.array([value], kind.lower()))
        )
    numbers, done = [], threading.Event()

    def callback(result, error):
        if result is not None:
            numbers.append(result.as_numpy("NUMBER").item())
        if error or len(numbers) == requests * replies:
            done.set()

    wrapped = Resequencer(callback, "NUMBER", max_wait=60) if resequence else contextlib.nullcontext(callback)
    with server.client() as client, wrapped as receiver:
        client.start_stream(receiver)
        began = time.perf_counter()
        for _ in range(requests):
            client.async_stream_infer("counter", inputs)
        done.wait(60)
        seconds = time.perf_counter() - began
        client.stop_stream(cancel_requests=True)
    late = analyse_order(pd.DataFrame({"number": numbers}), within=None).share
    assert sorted(numbers) == list(range(requests * replies)), "responses were lost"
    assert not (resequence and late), "the resequencer let disorder through"
    return seconds, late


def bench_resequencer():
    with start_triton(Models.bundled("reordering"), "2.48", device="cpu") as server:
        for label, requests, replies in (
            ("1,000 requests", 1000, 1),
            ("one request, 2,000 responses", 1, 2000),
        ):
            stream_seconds(server, requests, replies, False)  # warm up
            ratios, lates = [], []
            for pair in range(PAIRS):
                turns = (False, True) if pair % 2 else (True, False)  # so that drift favours neither
                runs = {turn: stream_seconds(server, requests, replies, turn) for turn in turns}
                ratios.append(runs[False][0] / runs[True][0])
                lates.append(runs[False][1])
            low, middle, high = statistics.quantiles(ratios, n=4)
            print(
                f"Resequencer, {label} ({statistics.mean(lates):.0%} late without it): "
                f"{middle:.2f} of the plain throughput (quartiles {low:.2f} to {high:.2f}; target: 0.95)"
            )


def generated_history(responses, streams=8):
    """Interleaved streams in which each response is delayed at random; about half end up late."""
    delays = np.random.default_rng(0).exponential(40, responses)
    sent = np.argsort(np.arange(responses) + delays, kind="stable")
    return pd.DataFrame({"series": sent % streams, "number": sent // streams}, dtype="Int64")


def best(work):
    return min(timeit.repeat(work, number=1, repeat=5))


def bench_analysis():
    million, ten_million = generated_history(10**6), generated_history(10**7)
    numbers = million["number"].to_numpy(np.int64)
    sort, one = best(lambda: np.argsort(numbers)), best(lambda: analyse_order(million))
    ten = best(lambda: analyse_order(ten_million))
    print(
        f"Order analysis, 1 million: {one * 1e3:.0f} ms, {one / sort:.1f} times argsort (target: within 10)"
    )
    print(
        f"Order analysis, 10 million: {ten * 1e3:.0f} ms, {ten / one:.1f} times 1 million (target: within 15)"
    )
    seconds = timeit.timeit(lambda: draw_lateness(million).render(), number=1)
    print(f"Picture of 1 million responses, analysed, drawn and encoded: {seconds:.1f} s")


if __name__ == "__main__":
    bench_analysis()
    bench_resequencer()
