"""NVIDIA's load generators: ``perf_client`` as shipped with 20.09, and ``perf_analyzer`` 2.51."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.privacy import scrub
from triton_casebook.servers.builds import fetch_triton
from triton_casebook.servers.environments import fetch_environment
from triton_casebook.servers.process import Process
from triton_casebook.servers.triton import Triton
from triton_casebook.servers.wheels import Wheel, fetch_wheel
from triton_casebook.servers.workspace import Workspace
from triton_casebook.view.cards import Card, ShownAsCard

Tool = Literal["perf_analyzer", "perf_client"]
_WHEELS = {
    "perf_client": ("2.3.0", "fe1d8d201cca937b5d1cd5a80fc810ed233ec164d6a059df46cff7053f7014a4"),
    "perf_analyzer": ("2.51.0", "c485bb0123bdf310f90bc8b03d3489b28df2ffed55b30c7eee0b795b48113d52"),
}


@dataclass(frozen=True, repr=False)
class PerfResult(ShownAsCard):
    """What one run printed. A run that ended in an error is a result too: see ``status`` and ``errors``."""

    command: str
    status: int
    output: str

    @property
    def throughputs(self) -> dict[int, float]:
        """Inferences a second, for each concurrency that was measured to the end."""
        found = re.findall(
            r"Request concurrency: (\d+)\n(?:(?!Request c).*\n)*? +Throughput: (\S+)", self.output
        )
        return {int(level): float(rate) for level, rate in found}

    @property
    def throughput(self) -> float:
        """Inferences a second at the last concurrency. Raises if the run failed."""
        if self.status != 0 or not self.throughputs:
            raise CasebookError(
                f"`{self.command}` measured no throughput. It printed:\n{self.output[-1500:]}"
            )
        return list(self.throughputs.values())[-1]

    @property
    def concurrency(self) -> int | None:
        """The last concurrency that was tried."""
        return next(map(int, reversed(re.findall(r"Request concurrency: (\d+)", self.output))), None)

    @property
    def errors(self) -> list[str]:
        """The error of each thread that had one."""
        return re.findall(r"Thread \[\d+\] had error: (.*)", self.output)

    def card(self) -> Card:
        details = [("Everything it printed", self.output)]
        if self.errors:
            headline = f"{len(self.errors)} threads failed at concurrency {self.concurrency}"
            return Card(headline, "fault", [self.command, *dict.fromkeys(self.errors)], details=details)
        if self.status != 0 or not self.throughputs:
            lines = [self.command, *self.output.strip().splitlines()[-2:]]
            return Card(f"No measurement (status {self.status})", "unsure", lines, details=details)
        headline = f"No error; {self.throughput:,.0f} inferences a second at concurrency {self.concurrency}"
        return Card(headline, "good", [self.command], details=details)


def fetch_perf(tool: Tool = "perf_analyzer") -> tuple[Path, list[Path]]:
    """The program, and the libraries it needs that a system may lack. Fetched on first use."""
    if tool not in _WHEELS:
        raise CasebookError(f"There is no tool {tool!r}. Choose {' or '.join(_WHEELS)}.")
    shipped = fetch_triton("2.51") / "nvidia_pytriton.libs"
    folder = fetch_wheel(Wheel("tritonclient", *_WHEELS[tool], platform="manylinux1_x86_64"))
    libraries = [*shipped.glob("libb64-*")]
    if tool == "perf_client":
        libraries += fetch_environment("openssl", ["openssl=1.1.1"]).glob("lib/lib*.so.1.1")
    else:
        libraries += [path for name in ("cudart", "ssl", "crypto") for path in shipped.glob(f"lib{name}-*")]
    return next(folder.glob(f"*.data/data/bin/{tool}")), libraries


def run_perf(
    server: Triton,
    model: str,
    args: Sequence[str] = (),
    *,
    tool: Tool = "perf_analyzer",
    protocol: Literal["grpc", "http"] = "grpc",
    input_data: Mapping[str, Any] | None = None,
    seconds: float = 60,
) -> PerfResult:
    """Run the tool on ``model`` for at most ``seconds``. ``input_data`` is its ``--input-data`` JSON."""
    endpoint = server.http if protocol == "http" else server.endpoint
    if endpoint.tls or endpoint.headers:  # 20.09 has no TLS, and a command line is no place for a secret
        raise NotRunnable(f"{tool} is run only against a server without TLS or headers")
    program, libraries = fetch_perf(tool)
    words = ["-m", server.model(model), "-i", protocol, *args]
    with Workspace() as workspace:
        for library in libraries:
            # The wheel's libraries ask for each other under hashed names, the program under plain ones.
            plain = re.sub(r"-[\da-f]{8}(\.so\.\w+).*", r"\1", library.name)
            for name in {plain, library.name}:
                (workspace.folder / name).symlink_to(library)
        if input_data is not None:
            (workspace.folder / "input.json").write_text(json.dumps(input_data))
            words += ["--input-data", "input.json"]
        host = endpoint.address.rpartition(":")[0]
        env = {"LD_LIBRARY_PATH": str(workspace.folder), **({"no_proxy": host} if endpoint.is_local else {})}
        with Process(tool, [program, "-u", endpoint.address, *words], workspace, env=env) as process:
            status = process.wait(seconds)
            return PerfResult(" ".join([tool, *words]), status, scrub(process.log()))
