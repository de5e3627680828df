"""An installation is a binary, its backends, the models' Python and a release: from a wheel, or a folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from triton_casebook.errors import CasebookError
from triton_casebook.servers.builds import SERVER, fetch_triton
from triton_casebook.servers.model_python import ModelPython, model_python, named_python, servers_own_python
from triton_casebook.servers.stubs import STUB
from triton_casebook.servers.together import together
from triton_casebook.servers.workspace import Workspace
from triton_casebook.versions import UNNUMBERED, Version


@dataclass(frozen=True)
class Program:
    """The files of an installation, ready to run."""

    root: Path
    backend_folder: Path
    python: ModelPython
    flags: frozenset[str]
    """Those that it knows, of the flags that some builds lack."""

    def command(
        self, workspace: Workspace, grpc_port: int, http_port: int, metrics_port: int | None = None
    ) -> list[str]:
        """Serves the workspace's ``models`` on loopback."""
        backends = workspace.folder / "backends"  # a path that a shell leaves alone
        if not backends.is_symlink():
            backends.symlink_to(self.backend_folder)
        optional = {"--allow-metrics": "true" if metrics_port else "false", "--allow-client-shm": "true"}
        for flag, name in (("--cache-directory", "caches"), ("--repoagent-directory", "repoagents")):
            if (self.root / name).is_dir():
                optional[flag] = str(self.root / name)
        return [
            f"{self.root}/bin/tritonserver",
            f"--model-repository={workspace.folder}/models",
            f"--backend-directory={backends}",
            "--grpc-address=127.0.0.1",
            f"--grpc-port={grpc_port}",
            "--http-address=127.0.0.1",  # the metrics listen there too
            f"--http-port={http_port}",
            *([f"--metrics-port={metrics_port}"] if metrics_port else []),
            "--exit-timeout-secs=0",
            f"--backend-config=python,shm-region-prefix-name={workspace.shm_prefix}_",
            *(f"{flag}={value}" for flag, value in optional.items() if flag in self.flags),
        ]


@dataclass(frozen=True)
class Installation:
    """What a start would get. Nothing is downloaded until ``program`` is called."""

    release: Version
    backends: frozenset[str]

    @property
    def name(self) -> str:
        return "The installed Triton" if self.release == UNNUMBERED else f"Triton {self.release.short}"

    @property
    def runs_alone(self) -> bool:
        """2.28 ignores the prefix for its regions of shared memory, so two of it would collide."""
        return self.release < Version(2, 33)

    def program(self) -> Program:
        raise NotImplementedError


@dataclass(frozen=True)
class FromWheel(Installation):
    backends: frozenset[str] = frozenset({"python"})

    def program(self) -> Program:
        build, python = together(lambda: fetch_triton(self.release), model_python)
        root = build / SERVER
        offered = [path.name.partition("-")[2] for path in root.glob("backends-*")]
        _require_python(self.name, python, offered)
        flags = frozenset({"--allow-metrics", "--cache-directory"})
        return Program(root, root / f"backends-{python.version}", python, flags)


@dataclass(frozen=True)
class FromFolder(Installation):
    root: Path
    flags: frozenset[str]

    def program(self) -> Program:
        python, stub = named_python(), self.root / "backends/python" / STUB
        if python and stub.is_file():
            linked = re.findall(rb"libpython(3\.\d+)", stub.read_bytes())
            _require_python(self.name, python, [each.decode() for each in linked[:1]])
        return Program(self.root, self.root / "backends", python or servers_own_python(), self.flags)


def _require_python(name: str, python: ModelPython, offered: list[str]) -> None:
    if offered and python.version not in offered:
        raise CasebookError(
            f"{name} cannot run models in Python {python.version}. "
            f"Set TRITON_CASEBOOK_MODEL_PYTHON to Python {' or '.join(sorted(offered))}, or unset it."
        )
