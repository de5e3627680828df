"""The rules about a model's own files, against a real Triton and against the clock.

code [--triton V]   each mistake of tests/model_files and its sound twin, on a server
onnx [--count N]    seeded configs and graphs, on an installed server that has the ONNX Runtime backend
onnx --models DIR   the same for the .onnx files under DIR, with configs made from what they state
speed               a file of 2 GB beside a small one, and code beside its bare parse
"""

import argparse
import ast
import re
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench_check import best  # also puts tests/ on the path

from triton_casebook.ensembles import check

from model_files import graphs, live, mistakes  # isort: skip


def code(folder: Path, options: argparse.Namespace) -> bool:
    chosen = {name: each for name, each in mistakes.MISTAKES.items() if re.search(options.only, name)}
    wrong = 0
    for name, faulty, sound in live.try_mistakes(folder, chosen, options.triton):
        pattern = chosen[name].seen
        if not re.search(pattern, faulty) or re.search(f"error|{pattern}", sound):
            wrong += 1
            print(f"{name}: expected {pattern}\n  faulty: {faulty[:300]}\n  sound: {sound[:300]}")
    print(f"{len(chosen) - wrong} of {len(chosen)} mistakes do what their rule says, and their twins do not")
    return not wrong


def onnx(folder: Path, options: argparse.Namespace) -> bool:
    if options.models:
        for seed, file in enumerate(sorted(options.models.rglob("*.onnx")), options.first):
            graphs.with_configs(file, folder / f"m{seed}-{file.parent.name}", seed)
    for seed in range(options.first, options.first + options.count * (not options.models)):
        graphs.Pair(seed).write(folder / f"m{seed}")
    counts: Counter[str] = Counter()
    for name, refusal, errors, doubts in live.compare_loads(folder):
        if refusal and not errors and re.search("onnx runtime error", refusal):
            outcome = "ONNX Runtime refuses the graph itself"
        elif refusal and "UNAVAILABLE]" in refusal:
            outcome = "Triton crashes, and check " + ("refuses" if errors else "accepts")
            print(f"{name}: {outcome}")
        elif bool(refusal) == bool(errors):
            outcome = "both refuse" if errors else "both accept"
        else:
            outcome = "false error" if errors else "refused, and check is in doubt" if doubts else "missed"
            print(f"{name}: {outcome}: {(refusal or errors[0])[-300:]}")
        counts[outcome] += 1
    print(dict(counts))
    return not (counts["false error"] or counts["missed"])


def speed(folder: Path, _: argparse.Namespace) -> bool:
    pair = graphs.onnx_model([graphs.tensor("IN", [4])], [graphs.tensor("OUT", [4])])
    small, large = (graphs.write_onnx(folder / name, 'backend: "onnxruntime"', pair) for name in "sl")
    graphs.add_weights(large / "1/model.onnx", 2_000_000_000)
    little, much = best(lambda: check(small), lambda: check(large))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"ONNX, no weights        {little:5.2f} s")
    print(
        f"ONNX, 2 GB of weights   {much:5.2f} s  {much / little:4.1f} times that; peak memory {peak:.0f} MiB"
    )
    source = Path(mistakes.__file__).parents[1].joinpath("check/step_model.py").read_text()
    for number in range(500):
        mistakes.write_model(folder / f"many/m{number}", mistakes.config(), f"{source}# {number}\n")
    bare, whole = best(lambda: [ast.parse(source) for _ in range(500)], lambda: check(folder / "many"))
    print(f"500 different model.py  {whole:5.2f} s  {whole / bare:4.1f} times their bare parse")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["code", "onnx", "speed"])
    parser.add_argument("--triton")
    parser.add_argument("--only", default="", help="a pattern for the mistakes' names")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = {"code": code, "onnx": onnx, "speed": speed}[options.what]
        sys.exit(0 if run(Path(scratch), options) else 1)


if __name__ == "__main__":
    main()
