"""When and on what a run was made. It names no user, host or path."""

import contextlib
import platform
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from triton_casebook.bundled import own_version
from triton_casebook.view.cards import Card


def provenance() -> dict[str, Any]:
    from importlib import metadata  # reading a run needs none of these

    import psutil

    from triton_casebook.servers.host import gpu_name, usable_cores

    packages = {"triton-casebook": own_version()}
    for name in ("tritonclient", "grpcio", "numpy", "pandas"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "system": " ".join([platform.system(), platform.machine(), *platform.libc_ver()]).strip(),
        "cpu": _cpu_name(),
        "cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpu": gpu_name(),
        "python": platform.python_version(),
        "packages": packages,
    }


def describe(made: dict[str, Any]) -> str:
    """One line: date and hardware."""
    when = made["created"][:16].replace("T", " ")
    cores = "1 core" if made["cores"] == 1 else f"{made['cores']} cores"
    hardware = f"{cores} of {made['cpu']}, {made['memory_gb']} GB, {made['gpu'] or 'no GPU'}"
    return f"{when} UTC on {made['system']}, {hardware}"


def describe_software(made: dict[str, Any]) -> str:
    return ", ".join([f"Python {made['python']}", *(f"{k} {v}" for k, v in made["packages"].items())])


def stamp() -> Card:
    """The date, hardware and software of this moment."""
    now = provenance()
    return Card(describe(now), lines=[describe_software(now)])


def _cpu_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "an unknown CPU"
