"""Install the project into a virtual environment, at the versions in requirements.txt.

    python scripts/install.py [--dev] [--venv DIR]

It uses uv, which is many times quicker than pip, with the index that pip is configured for. If uv cannot
do it, pip does. This file uses the standard library alone.
"""

import argparse
import ast
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINS = ROOT / "requirements.txt"
# pip's settings, and the variables that mean the same to uv.
_FOR_UV = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


def pip_settings(listing: str) -> dict[str, str]:
    """Read ``pip config list``. The environment outranks ``[install]``, which outranks ``[global]``."""
    lines = [line.partition("=") for line in listing.splitlines()]
    settings = {}
    for section in ("global.", "install.", ":env:."):
        for key, _, value in lines:
            if key.startswith(section):
                settings[key.removeprefix(section)] = ast.literal_eval(value)
    return settings


def uv_environment(settings: dict[str, str]) -> dict[str, str]:
    """What the user has set for uv itself comes first."""
    translated = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # as pip, take a pinned version from any index
    for key, variable in _FOR_UV.items():
        if values := settings.get(key, "").split():
            translated[variable] = ("," if key == "find-links" else " ").join(values)
    return {**translated, **os.environ}


def pin(name: str) -> str:
    return next(line for line in PINS.read_text().splitlines() if line.startswith(f"{name}=="))


def install(venv: Path, dev: bool) -> None:
    python = str(venv / "bin/python")
    if not os.path.exists(python):
        print(f"Creating {venv}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    wanted = ["--editable", f"{ROOT}[dev]" if dev else str(ROOT), "--constraint", PINS.name]
    if not install_with_uv(venv, python, [*wanted, *(["--compile-bytecode"] if dev else [])]):
        print("uv could not install the project. Trying pip, which takes a few minutes.", flush=True)
        subprocess.run([*any_pip(python), "--python", python, "install", *wanted], check=True, cwd=ROOT)


def any_pip(python: str) -> list[str]:
    """Ours if there is one: ensurepip is slow, and NVIDIA's container lacks it."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    subprocess.run([python, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    return [python, "-m", "pip"]


def install_with_uv(venv: Path, python: str, arguments: list[str]) -> bool:
    pip = any_pip(python)
    places = os.pathsep.join([str(venv / "uv/bin"), os.environ.get("PATH", "")])
    if not shutil.which("uv", path=places):
        print("Getting uv", flush=True)
        quietly = ["--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([*pip, "install", *quietly, "--target", venv / "uv", pin("uv")])
    uv = shutil.which("uv", path=places)
    if not uv:
        return False
    settings = pip_settings(subprocess.run([*pip, "config", "list"], capture_output=True, text=True).stdout)
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        arguments = [*arguments, "--no-index"]
    command = [uv, "pip", "install", "--python", python, *arguments]
    return subprocess.run(command, env=uv_environment(settings), cwd=ROOT).returncode == 0


def main() -> None:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        sys.exit("Python 3.11 or later is needed. Run this script with one, or: make PYTHON=python3.11")
    parser = argparse.ArgumentParser(description="Install the project into a virtual environment.")
    parser.add_argument("--dev", action="store_true", help="also the test and lint tools")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv")
    arguments = parser.parse_args()
    try:
        install(arguments.venv.absolute(), arguments.dev)
    except subprocess.CalledProcessError:
        sys.exit("The install failed; the cause is above. It needs pip: on Debian or Ubuntu, python3-pip.")


if __name__ == "__main__":
    main()
