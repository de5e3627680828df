"""The load driver beside tritonclient and perf_analyzer, and the join race beside a busy loop.

python benchmarks/bench_load.py [driver] [race]
"""

import statistics
import sys
import threading
import time

import numpy as np
import tritonclient.grpc as grpcclient
from repeat import busy_core

import triton_casebook as casebook
from triton_casebook.ensembles import race
from triton_casebook.load import Calls, infer_request
from triton_casebook.servers import Triton
from triton_casebook.servers.perf import run_perf

IN_FLIGHT, TOTAL, ROUNDS, FRESH_SERVERS = 32, 15_000, 5, 20
X = np.ones((1, 4), np.float32)


def driver(server: Triton) -> float:
    with Calls(server, TOTAL) as calls:
        calls.drive(infer_request("double", {"X": X}), TOTAL, IN_FLIGHT)
    history = calls.history()
    return (history["outcome"] == "ok").sum() / history["done_s"].max()


def tritonclient_loop(server: Triton) -> float:
    inputs, room, good = (
        [grpcclient.InferInput("X", X.shape, "FP32").set_data_from_numpy(X)],
        threading.Semaphore(IN_FLIGHT),
        [],
    )

    def done(result: object, error: object) -> None:
        good.append(error is None)
        room.release()

    with grpcclient.InferenceServerClient(server.url) as client:
        began = time.perf_counter()
        for _ in range(TOTAL):
            room.acquire()
            client.async_infer("double", inputs, done, client_timeout=10)
        for _ in range(IN_FLIGHT):
            room.acquire()
        return sum(good) / (time.perf_counter() - began)


def perf_analyzer(server: Triton) -> float:
    flags = ["--async", "--shape", "X:4", "--concurrency-range", str(IN_FLIGHT), "-p", "700", "-s", "50"]
    return run_perf(server, "double", flags).throughput


def compare_drivers() -> None:
    with casebook.start_triton(casebook.Models.bundled("start").only("double"), device="cpu") as server:
        rounds = [
            [client(server) for client in (driver, tritonclient_loop, perf_analyzer)] for _ in range(ROUNDS)
        ]
    ours, plain, perf = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Good responses a second: driver {ours:,.0f}, tritonclient {plain:,.0f}, perf_analyzer {perf:,.0f}"
    )
    print(f"  the driver takes {plain / ours:.2f} times tritonclient's time")
    print(f"  and {perf / ours:.2f} times perf_analyzer's (target: 1.2)")


def deadlocks(pause: bool) -> float:
    """The share of requests that fail on a fresh Triton 2.33."""
    models = casebook.Models.bundled("ensemble-deadlock").only("reported")
    with casebook.start_triton(models, "2.33", device="cpu", pause=pause) as server:
        assert server.is_paused == pause, server.notes
        history = race.judge_race(race.widened_load(server, rounds=1), "").history
    return (history["kind"] == "deadlock").mean()


def compare_races() -> None:
    with busy_core():
        paused = [deadlocks(pause=True) for _ in range(FRESH_SERVERS)]
        ticked = [deadlocks(pause=False) for _ in range(3)]
    for name, rates in (("with the pause (target: 95% in each)", paused), ("with ticks and the log", ticked)):
        print(f"Deadlocks beside a busy loop, {name}: {' '.join(f'{each:.0%}' for each in sorted(rates))}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("driver", "race"):
        {"driver": compare_drivers, "race": compare_races}[part]()
