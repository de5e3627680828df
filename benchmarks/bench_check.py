"""`check` beside protobuf's bare parse of the same files, and how it grows with models and with outputs."""

import gc
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.ensembles import check

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from check.builders import LONG_CONFIGS, ensemble, step_config, write_repository  # noqa: E402


def repository(folder: Path, models: int) -> Path:
    """Groups of three steps and one ensemble. Every other ensemble has the join race and broken subsets."""
    configs: dict[str, object] = {}
    for group in range(models // 4):
        a, b, c = names = [f"{letter}{group}" for letter in "abc"]
        steps = (f"IN > {a} > A", f"IN > {b} > B", f"A B > {c} > OUT")
        configs |= dict.fromkeys(names, step_config(batch=8))
        configs[f"e{group}"] = ensemble("IN", "A B OUT" if group % 2 else "OUT", *steps, batch=8)
    return write_repository(folder, **configs)


def chain(folder: Path, outputs: int) -> Path:
    names = ["IN", *(f"T{index}" for index in range(outputs))]
    steps = [f"{before} > m > {after}" for before, after in zip(names, names[1:], strict=False)]
    return write_repository(folder, m=step_config(), e=ensemble("IN", " ".join(names[1:]), *steps))


def best(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """The least time of each. They take turns, so that a busy moment does not fall on one alone."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, taken in zip(works, times, strict=True):
            gc.collect()  # no run pays for the garbage of the one before
            began = time.perf_counter()
            work()
            taken.append(time.perf_counter() - began)
    return [min(taken) for taken in times]


def command(*words: object) -> Callable[[], object]:
    program = Path(sys.executable).with_name("triton-casebook")
    return partial(subprocess.run, [program, *map(str, words)], check=True, capture_output=True)


def start_up() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tiny = repository(Path(scratch), 4)
        version, checked = best(command("--version"), command("check", tiny), repeats=15)
    print(f"the command, 4 models     {checked:6.2f} s  {checked / version:4.1f} times --version (target: 4)")


def growth_of_awkward_configs() -> None:
    ratios = {}
    for shape, text in LONG_CONFIGS.items():
        with tempfile.TemporaryDirectory() as scratch:
            folders = (write_repository(Path(scratch, str(n)), m="", long=text(n)) for n in (1_000, 10_000))
            one, ten = best(*(partial(check, folder) for folder in folders))
            ratios[shape] = ten / one
    worst = max(ratios, key=ratios.__getitem__)
    print(f"an awkward config, 10 times as long: at most {ratios[worst]:.1f} times the time ({worst!r})")


def main() -> None:
    start_up()
    growth_of_awkward_configs()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (repository(Path(scratch, f"models{n}"), n) for n in (1_000, 10_000))
        few, many = (chain(Path(scratch, f"chain{n}"), n) for n in (100, 200))
        files = list(small.glob("*/config.pbtxt"))
        assert sum(finding.severity == "warning" for finding in check(small).findings) == 250
        bare, one, ten, hundred, double = best(
            lambda: [text_format.Parse(file.read_text(), ModelConfig()) for file in files],
            *(lambda path=path: check(path) for path in (small, large, few, many)),
        )
    print(f"bare parse, 1,000 models  {bare:6.2f} s")
    print(f"check, 1,000 models       {one:6.2f} s  {one / bare:4.1f} times the bare parse (target: 2)")
    print(f"check, 10,000 models      {ten:6.2f} s  {ten / one:4.1f} times 1,000 models (target: 11)")
    print(f"check, 100 outputs        {hundred:6.2f} s")
    print(
        f"check, 200 outputs        {double:6.2f} s  {double / hundred:4.1f} times 100 outputs (quadratic: 4)"
    )


if __name__ == "__main__":
    main()
