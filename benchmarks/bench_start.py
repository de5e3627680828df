"""A warm start_triton beside the bare binary, with the same flags and model."""

import os
import statistics
import subprocess
import time

import triton_casebook as casebook
from triton_casebook.servers import choose_installation
from triton_casebook.servers.launch import SMALL_POOLS
from triton_casebook.servers.process import free_ports
from triton_casebook.servers.workspace import MARK, Workspace

MODELS = casebook.Models.bundled("start").only("double")
ROUNDS = 7


def managed() -> float:
    began = time.perf_counter()
    with casebook.start_triton(MODELS, device="cpu"):
        return time.perf_counter() - began


def bare() -> float:
    program = choose_installation().program()
    with Workspace() as workspace:
        MODELS.write(workspace.folder / "models")
        command = [
            *program.command(workspace, *free_ports(2)),
            *SMALL_POOLS,
            "--disable-auto-complete-config",
        ]
        env = {**os.environ, **program.python.env, "CUDA_VISIBLE_DEVICES": "", MARK: workspace.shm_prefix}
        env = {name: value for name, value in env.items() if value is not None}
        began = time.perf_counter()
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            try:
                if not any(b"Started HTTPService" in line for line in server.stdout):
                    raise SystemExit("The bare binary did not start.")
                return time.perf_counter() - began
            finally:
                server.kill()  # closing the workspace ends the model's process


if __name__ == "__main__":
    managed()
    ours, theirs = map(statistics.median, zip(*((managed(), bare()) for _ in range(ROUNDS)), strict=True))
    print(f"Warm start: {ours:.2f} s, bare binary {theirs:.2f} s, ratio {ours / theirs:.2f} (target 1.15)")
