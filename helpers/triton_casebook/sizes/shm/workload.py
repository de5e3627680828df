"""Send batches of images to a Python model one at a time, and weigh its pools after each."""

import contextlib
import re
import shutil
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import psutil

from triton_casebook.configs.shm_growth import PoolFlags, largest_pool, mebibytes, pool_after
from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Calls, infer_request, read_outputs
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import failed_start, matching, with_doubt, with_faults
from triton_casebook.runs.signatures import POOL_CANNOT_GROW, POOL_CANNOT_START
from triton_casebook.runs.trial import OK, WRONG_ANSWER
from triton_casebook.servers.private_shm import has_private_shm, shm_folder, why_no_private_shm
from triton_casebook.servers.triton import Triton
from triton_casebook.view.cards import Card

_IMAGE = (3, 256, 256)
_IMAGE_BYTES = 4 * 3 * 256 * 256
ITEM_TENSORS = (_IMAGE_BYTES, 4 * _IMAGE_BYTES)
_CALL_SECONDS = 60
_TRIES_AN_INSTANCE = 6
_SETTLE_SECONDS = 5
_NO_ROOM = r".*Error: (No space left|boost::interprocess_exception::library_error)"  # the second is 2.28's


def _judge_batches(evidence: Evidence, log: str) -> Evidence:
    history = evidence.history
    wrong = (history["outcome"] == OK) & (history.get("images_enlarged") != history["batch"])
    evidence = with_faults(evidence, wrong, WRONG_ANSWER, "the answer is not the enlarged batch")
    if evidence.facts.get("has_idle_instance"):
        evidence = with_doubt(evidence, "Triton gave some instance no request, so its pool never grew")
    return with_faults(evidence, matching(history, POOL_CANNOT_GROW + _NO_ROOM), "shm-full")


pool_is_full = failed_start(POOL_CANNOT_START + _NO_ROOM, "shm-full", otherwise=_judge_batches)


def private_mount() -> Card:
    """Whether this system can give a server a small ``/dev/shm`` of its own."""
    if reason := why_no_private_shm():
        lines = [
            reason,
            "The trials that fill /dev/shm will not run. The pools can still be measured and predicted.",
            "A container or a security policy often forbids the unprivileged user namespace that this takes.",
        ]
        return Card("This system allows no private mount", "unsure", lines)
    return Card("A server started here can have a /dev/shm of its own", lines=["Yours is never filled."])


def send_batches(server: Triton, batches: Iterable[int], model: str = "upscale") -> Evidence:
    """One request for each batch size, in this order. A batch that fails does not stop the later ones."""
    sizes = list(batches)
    with Calls(server, len(sizes), read=_images_enlarged) as calls:
        load = _Load(server, model, calls)
        load.require_room(sizes)
        for batch in sizes:
            load.send(batch)
    return load.evidence()


def fill_every_instance(server: Triton, batch: int, model: str = "upscale") -> Evidence:
    """Repeat one batch until every instance has run it, or until it fails."""
    with Calls(server, 1, read=_images_enlarged) as calls:
        load = _Load(server, model, calls)
        load.require_room([batch])
        for _ in range(_TRIES_AN_INSTANCE * load.instances):
            if not load.send(batch) or load.every_pool_holds(batch):
                return load.evidence()
    return load.evidence(has_idle_instance=True)


def _images_enlarged(response: Any) -> dict[str, int]:
    """Each image is filled with its place in the batch."""
    larger = read_outputs(response)["LARGER"]
    in_place = [
        image.shape == (3, 512, 512) and (image[:, -1, -1] == n).all() for n, image in enumerate(larger)
    ]
    return {"images_enlarged": int(sum(in_place))}


class _Load:
    def __init__(self, server: Triton, model: str, calls: Calls) -> None:
        self._server, self._model, self._calls = server, model, calls
        config = server.config(model)
        self._most = config.max_batch_size
        self.instances = sum(group.count for group in config.instance_group)
        self._pools = _Pools(server) if server.process else None

    def require_room(self, batches: list[int]) -> None:
        """Only a private mount may be filled. A pool never shrinks, so another's server gets one image."""
        if not batches or not all(1 <= batch <= self._most for batch in batches):
            raise CasebookError(f"Give one or more batch sizes from 1 to {self._most}, not {batches}.")
        if self._pools is None:
            if max(batches) > 1:
                raise NotRunnable("it would enlarge the attached server's pools for good")
        elif not self._pools.is_private:
            most = self.instances * largest_pool(_tensors(max(batches)), self._pools.flags)
            free = shutil.disk_usage(self._pools.folder).free
            if 2 * most > free:
                raise NotRunnable(
                    f"it could take {mebibytes(most)} of this machine's /dev/shm, which has only "
                    f"{mebibytes(free)} free"
                )

    def send(self, batch: int) -> bool:
        images = np.empty((batch, *_IMAGE), np.float32)
        images[:] = np.arange(batch).reshape(-1, 1, 1, 1)
        request = infer_request(self._server.model(self._model), {"IMAGE": images})
        call = self._calls.ask(request, _CALL_SECONDS, batch=batch, tensor_bytes=sum(_tensors(batch)))
        if self._pools:
            self._pools.wait_until_freed()
        call.labels["pool_bytes"] = sum(self._pools.sizes()) if self._pools else np.nan
        return call.outcome == OK

    def every_pool_holds(self, batch: int) -> bool:
        return self._pools is None or min(self._pools.sizes()) > sum(_tensors(batch))

    def evidence(self, **facts: Any) -> Evidence:
        facts["instances"] = self.instances
        if pools := self._pools:
            facts |= {"start_bytes": pools.flags.start, "growth_bytes": pools.flags.growth}
            facts |= {"shm_bytes": pools.room, "pools": pools.sizes()}
        return Evidence(self._calls.history(), facts=facts)


class _Pools:
    """The files behind the pools of a server that was started here."""

    def __init__(self, server: Triton) -> None:
        assert server.process is not None
        self.folder = shm_folder(server.process)
        self.is_private = has_private_shm(server.process)
        self.room = shutil.disk_usage(self.folder).total if self.is_private else None
        self._names = set().union(*server.process.shared_memory())
        self._triton = psutil.Process(server.process.pid)
        command = " ".join(self._triton.cmdline())
        default = PoolFlags.default(server.release)
        starts, growths = (
            re.findall(rf"shm-{flag}-byte-size=(\d+)", command) for flag in ("default", "growth")
        )
        self.flags = PoolFlags(int([default.start, *starts][-1]), int([default.growth, *growths][-1]))

    def wait_until_freed(self) -> None:
        """A batch is freed after its response is sent. On a busy machine, the next could overtake that."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        with contextlib.suppress(psutil.Error):  # a dead server is reported by the session
            processes = [self._triton, *self._triton.children(recursive=True)]
            threads = [psutil.Process(thread.id) for process in processes for thread in process.threads()]
            while time.monotonic() < deadline and any(t.status() == psutil.STATUS_RUNNING for t in threads):
                time.sleep(0.005)

    def sizes(self) -> list[int]:
        files = [self.folder / name for name in self._names]
        return sorted((file.stat().st_size for file in files if file.exists()), reverse=True)


def _tensors(batch: int) -> list[int]:
    return [batch * size for size in ITEM_TENSORS]


def predicted(history: pd.DataFrame, facts: dict[str, Any]) -> pd.DataFrame:
    """From the batch sizes alone: one instance's pool after each, what it asked for, and if that fits."""
    pool, growth, rows = facts["start_bytes"], facts["growth_bytes"], []
    for batch in history["batch"]:
        wanted, _ = pool_after(pool, _tensors(batch), growth)
        pool, fits = pool_after(pool, _tensors(batch), growth, facts["shm_bytes"] or np.inf)
        rows.append((pool, wanted, fits))
    return pd.DataFrame(rows, columns=["predicted_bytes", "wanted_bytes", "fits"], index=history.index)
