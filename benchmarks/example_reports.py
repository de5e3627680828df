"""Remake the bug reports in data/reports, and try each on every release that can be started."""

import shutil
import sys
import tempfile
from pathlib import Path

from triton_casebook.bundled import DATA
from triton_casebook.rehearse import reduce
from triton_casebook.servers import startable_releases

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from check.builders import ensemble, step_config, write_repository  # noqa: E402


def nested(folder: Path) -> Path:
    inner = ensemble("a", "x y", "a > first > y", "y > second > x")
    outer = ensemble("IN", "LEFT RIGHT", "IN > before > t", "t > inner > LEFT", "t > beside > RIGHT")
    steps = dict.fromkeys(["first", "second", "before", "beside"], step_config())
    return write_repository(folder, outer=outer, inner=inner, **steps)


def main(*names: str) -> None:
    releases = list(map(str, startable_releases()))
    with tempfile.TemporaryDirectory() as scratch:
        sources = {
            "output-subset": (DATA / "example-deployment", "output-subset"),
            "nested-subset-crash": (nested(Path(scratch, "models")), "crash"),
        }
        for name in names or sources:
            (source, fault), made = sources[name], Path(scratch, name)
            result = reduce(source, out=made, triton="2.51", fault=fault, also=releases)
            print(result)
            assert result.verdict == "reproduced" and result.is_minimal
            shutil.rmtree(DATA / "reports" / name, ignore_errors=True)
            shutil.copytree(made, DATA / "reports" / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
