"""The load driver beside tritonclient and perf_analyzer, and the widened race beside plain load."""

import statistics
import threading
import time

import numpy as np
import tritonclient.grpc as grpcclient

import triton_casebook as casebook
from triton_casebook.ensembles import race
from triton_casebook.load import Calls, infer_request
from triton_casebook.servers import Triton
from triton_casebook.servers.perf import run_perf

IN_FLIGHT, TOTAL, ROUNDS = 32, 15_000, 3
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


def main() -> None:
    with casebook.start_triton(casebook.Models.bundled("start").only("double"), device="cpu") as server:
        rounds = [
            [client(server) for client in (driver, tritonclient_loop, perf_analyzer)] for _ in range(ROUNDS)
        ]
    ours, plain, perf = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Good responses a second: driver {ours:,.0f}, tritonclient {plain:,.0f}, perf_analyzer {perf:,.0f}"
    )
    print(f"  driver / tritonclient {ours / plain:.2f} (target 1.2), / perf_analyzer {ours / perf:.2f} (0.8)")

    models = casebook.Models.bundled("ensemble-deadlock").only("reported")
    with casebook.start_triton(models, "2.33", device="cpu") as server:
        loads = {
            "widened": race.widened_load(server, total=3000),
            "plain, 32 in flight": race.plain_load(server, total=20_000, concurrency=[32, 32], rounds=1),
            "plain, 1 in flight": race.plain_load(server, total=3000, concurrency=[1], rounds=1),
        }
    counts = {
        name: ((each.history["outcome"] == "error").sum(), len(each.history)) for name, each in loads.items()
    }
    widened = counts["widened"][0] / counts["widened"][1]
    for name, (faults, total) in counts.items():
        ratio = f"{widened * total / faults:,.1f}" if faults else f"over {widened * total / 3:,.0f}"
        print(f"Deadlocks, {name}: {faults:,} of {total:,} ({faults / total:.3%}); widened / this: {ratio}")
    print("  targets: 25% of requests widened, and 100 times plain load")


if __name__ == "__main__":
    main()
