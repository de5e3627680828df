"""The readers of captures and traces: their start, their growth, and their refusal of too much."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from triton_casebook.ordering import analyse_order, analyse_trace

STAMPS = ("REQUEST_START", "QUEUE_START", "COMPUTE_START", "COMPUTE_END", "REQUEST_END")


def trace(spans: int, steps: int) -> str:
    """Requests of ``steps`` steps each, one after another."""
    records = []
    for key in range(1, spans + 1):
        parent = key - (key - 1) % (steps + 1)
        records.append({"id": key, "model_name": f"m{key % 7}", "parent_id": parent if parent < key else 0})
        for index, name in enumerate(STAMPS):
            records.append({"id": key, "timestamps": [{"name": name, "ns": 10**9 + 10 * key + index}]})
    return json.dumps(records)


def rows(count: int, form: str) -> str:
    return "".join(form.format(index // 100, index % 100 ^ 1) for index in range(count))


WORK: dict[str, tuple[Callable, int, Callable[[int], str]]] = {
    "CSV": (analyse_order, 30_000, lambda n: "request_id,seq\n" + rows(n, "{},{}\n")),
    "JSON Lines": (analyse_order, 30_000, lambda n: rows(n, '{{"id": "{}", "seq": {}}}\n')),
    "JSON Lines, a new key in each": (
        analyse_order,
        30_000,
        lambda n: rows(n, '{{"k{0}_{1}": 1, "seq": {1}}}\n'),
    ),
    "server-sent events": (analyse_order, 30_000, lambda n: rows(n, 'data: {{"id": "{}", "seq": {}}}\n\n')),
    "trace, 4 steps a request": (analyse_trace, 5_000, lambda n: trace(n, 4)),
    "trace, one request": (analyse_trace, 5_000, lambda n: trace(n, n)),
}


def command(*words: object) -> tuple[float, float]:
    """The least processor time of five runs, and the megabytes of memory that one took."""
    # A child counts the peak memory of its parent too, so a small one stands between.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used[0] + used[1], used[2] / 1000)"
    )
    line = [sys.executable, "-c", between, Path(sys.executable).with_name("triton-casebook"), *words]
    runs = [subprocess.check_output(list(map(str, line))).split() for _ in range(5)]
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def commands(file: Path) -> None:
    start = command("--version")[0]
    for name, text in {"order": "1\n3\n2\n", "trace": trace(2, 1)}.items():
        file.write_text(text)
        print(f"{name} on a tiny input: {command(name, file)[0] / start:.1f} times --version")
    for form in ("{1}\n", "{1},", "{},{}\n", '{{"seq": {1}}}\n', 'data: {{"seq": {1}}}\n\n'):
        file.write_text(rows(2_100_000, form))
        seconds, megabytes = command("order", file)
        print(f"refusing too many of {form!r}: {seconds / start:.1f} times --version, {megabytes:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "capture"
        commands(file)
        for name, (read, count, make) in WORK.items():
            seconds = []
            for size in (count, 10 * count):
                file.write_text(make(size))
                began = time.process_time()
                read(file).to_json()
                seconds.append(time.process_time() - began)
            megabytes = file.stat().st_size / 1e6
            ratio = seconds[1] / seconds[0]
            print(f"{name}: {megabytes:.0f} MB in {seconds[1]:.1f} s, {ratio:.1f} times a tenth of it")


if __name__ == "__main__":
    main()
