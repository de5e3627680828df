"""Programs from conda-forge, with no conda or root. Each package is checked against the channel's hash."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from triton_casebook.errors import CasebookError
from triton_casebook.servers.cache import cache_dir, cached
from triton_casebook.servers.process import Process
from triton_casebook.servers.workspace import Workspace
from triton_casebook.view.progress import ProgressBar


def fetch_environment(name: str, specs: Sequence[str]) -> Path:
    """The prefix of an environment with these packages. ``TRITON_CASEBOOK_CONDA_CHANNEL`` names a mirror."""

    def build(prefix: Path) -> None:
        downloads = prefix / ".incoming"
        channel = os.environ.get("TRITON_CASEBOOK_CONDA_CHANNEL") or "conda-forge"
        script = Path(__file__).with_name("conda_install.py")
        command = [sys.executable, "-P", str(script), str(prefix), str(downloads), channel, *specs]
        with (
            Workspace() as workspace,
            Process("The conda-forge install", command, workspace) as installer,
            ProgressBar(f"Installing {name}", "packages") as bar,
        ):

            def tick() -> None:
                for total in re.findall(r"packages: (\d+)", installer.log()):
                    bar.update(len(list(prefix.glob("conda-meta/*.json"))), int(total))

            installer.wait(3000, tick)
            if "installed" not in installer.log().splitlines():
                raise CasebookError(
                    f"Could not install {name} from conda-forge. Check the network and the free disk space, "
                    f"or see docs/install.md for machines with no network.\n{installer.cause()}"
                )
        shutil.rmtree(downloads, ignore_errors=True)

    # The prefix is compiled into the programs, so a cache that was moved needs a new environment.
    key = hashlib.sha256(repr([str(cache_dir()), *specs]).encode()).hexdigest()[:8]
    return cached(f"{name}-{key}", build)
