"""A script that builds one conda environment: ``conda_install.py PREFIX DOWNLOADS CHANNEL SPEC...``.

It runs as a process of its own so that it can be interrupted at any point.
"""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _install(prefix: str, downloads: str, channel: str, *specs: str) -> None:
    gateway = Gateway(cache_dir=Path(downloads, "index"))
    records = await solve([channel], list(specs), gateway=gateway, virtual_packages=VirtualPackage.detect())
    print(f"packages: {len(records)}", flush=True)
    await install(records, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)
    print("installed", flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
