"""Stubs that have died. One leaves no command line, but its server still maps its region of ``/dev/shm``."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from triton_casebook.errors import CasebookError
from triton_casebook.servers.models import CONFIG, Model
from triton_casebook.servers.stubs import Stub, mapped_files
from triton_casebook.stacks.finding import as_seen_by


def abandoned_regions(server: psutil.Process, stubs: Sequence[Stub]) -> set[str]:
    """The Python backend's regions that the server maps, and no living stub is given."""
    given = re.findall(r"shm-region-prefix-name=([^\0]+)", "\0".join(server.cmdline()))
    prefix = "|".join([*map(re.escape, given), r"triton_\w+_backend_shm_region_"])
    regions = {file for file in mapped_files(server.pid) if re.fullmatch(rf"/dev/shm/({prefix})[\w-]+", file)}
    return regions - {f"/dev/shm/{stub.region}" for stub in stubs}


def possible_models(server: psutil.Process, stubs: Sequence[Stub], region: str) -> list[str]:
    """The Python models that have fewer stubs than their config asks for. Usually there is one."""
    flags = re.findall(r"--model-(?:repository|store)[=\0]([^\0]+)", "\0".join(server.cmdline()))
    short = []
    for repository in {*flags, *(str(stub.model_folder.parent) for stub in stubs if not stub.is_copied)}:
        with contextlib.suppress(OSError):
            for folder in as_seen_by(server.pid, repository).iterdir():
                if sum(stub.model == folder.name for stub in stubs) < _instances_wanted(folder):
                    short.append(folder.name)
    names = sorted(set(short))
    if len(names) > 1:  # others have died too, or were never loaded
        return _named_in(as_seen_by(server.pid, region), names) or names
    return names


def _instances_wanted(folder: Path) -> int:
    if not any(folder.glob("*/*.py")):
        return 0
    try:
        groups = Model((folder / CONFIG).read_text("utf-8", "surrogateescape")).config.instance_group
    except (OSError, CasebookError):
        return 1
    return sum((group.count or 1) * (len(group.gpus) or 1) for group in groups) or 1


def _named_in(region: Path, names: list[str]) -> list[str]:
    """The start of the model's config is often still there. Nothing else is taken from it."""
    try:
        with region.open("rb") as file:
            head = file.read(2**22)
    except OSError:
        return []
    return [name for name in names if f'"{name}","platform"'.encode(errors="replace") in head]
