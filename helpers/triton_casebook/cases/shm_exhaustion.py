"""Server issues 5681 and 4869: Python models outgrow Docker's default ``/dev/shm``."""

from functools import partial

from triton_casebook.configs.shm_growth import DOCKER_SHM_BYTES, MIB, PoolFlags
from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Evidence, Run
from triton_casebook.servers import Models
from triton_casebook.sizes import shm
from triton_casebook.sizes.shm.workload import fill_every_instance, pool_is_full, send_batches
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_OLD_DEFAULTS = PoolFlags(64 * MIB, 64 * MIB)
_RISING = [2, 4, 6, 8, 10, 12, 14, 16]


def _send(*batches: int, model: str = "upscale") -> "partial[Evidence]":
    return partial(send_batches, batches=batches, model=model)


# A pool never shrinks, so each of these starts a fresh server.
_fresh = partial(Plan, models=["upscale"], checker=pool_is_full, own_server=True)
_small = partial(_fresh, shm_bytes=DOCKER_SHM_BYTES)
_fails = partial(_small, role="fault", fault="shm-exhaustion")
_one_image_each = partial(fill_every_instance, batch=1, model="upscale_pair")


def _pictures(run: Run) -> list[Picture]:
    drawn = ("pool growth", "batch of 24", "rising batches")
    return [shm.draw_pools(trial) for trial in run.trials if trial.name in drawn and trial.facts.get("pools")]


CASE = Case(
    name="shm-exhaustion",
    family="size",
    matrix_label="Large batch in a\n64 MiB /dev/shm",
    notebook="12_shared_memory_exhaustion",
    title="A Python model runs out of shared memory",
    symptom="“Failed to increase the shared memory pool size” on large batches, or “Unable to initialize "
    "shared memory key” at load.",
    cause="Each Python instance has a pool in /dev/shm that holds a batch's inputs and outputs, and never "
    "shrinks. Docker gives all of them 64 MiB together.",
    fix=advice("shm-exhaustion"),
    affected=KNOWN_FAULTS["shm-exhaustion"].affected,
    decisive="batch of 24",
    models=partial(Models.bundled, "shm-exhaustion"),
    pictures=_pictures,
    plans=[
        Plan("one image", "control", _send(1), pool_is_full, ["upscale"]),
        _fresh("pool growth", "control", _send(1, 2, 3, 4)),
        _small("batch of 16", "control", _send(16)),
        _fails("batch of 24", workload=_send(24)),
        _fails("rising batches", workload=_send(*_RISING), in_reproduce=False),
        _fails("every instance", workload=partial(fill_every_instance, batch=4), in_reproduce=False),
        _fails(
            "two 64 MiB pools", workload=_one_image_each, models=["upscale_pair"], args=_OLD_DEFAULTS.args
        ),
        _fresh(
            "/dev/shm of 384 MiB",
            "fix",
            _send(24),
            shm_bytes=384 * MIB,
            cure="larger-shm",
        ),
        _small(
            "max_batch_size 4",
            "fix",
            _send(*[4] * 6, model="upscale_capped"),
            models=["upscale_capped"],
            cure="smaller-pools",
        ),
        _small(
            "pools that start small",
            "fix",
            _one_image_each,
            models=["upscale_pair"],
            args=PoolFlags(4 * MIB, 4 * MIB).args,
            cost="Cures the load only. The flags apply to every Python model, and large batches still fail.",
        ),
        _small(
            "pool sized at the start",
            "fix",
            _send(*_RISING),
            args=PoolFlags(62 * MIB, MIB).args,
            in_reproduce=False,
            cost="Workaround. Every Python instance takes that much at once, so here only one fits.",
        ),
    ],
)
