"""The readers that catalogue/shared-memory.toml names."""

import re

from triton_casebook.explain.entry import Advice, Entry, filled
from triton_casebook.explain.near import Values, around
from triton_casebook.explain.results import Candidate
from triton_casebook.versions import Version
from triton_casebook.wording import Hit

_WHAT_THE_SIZE_IS = {
    "shm-pool-full": "That number is the pool's size before it tried to grow, not the size that it needs.",
    "shm-pool-start": (
        "That much is needed for every instance of every Python model, and a GPU instance is made once for "
        "each GPU."
    ),
}
_NO_REASON = (
    "The Python backend could not create the shared memory pool of {model}; most often /dev/shm is full"
)
_NO_ROOM = "The Python backend found no room in the shared memory pool of {model}"
_LARGER_POOL = "If df /dev/shm shows room, start with a larger --backend-config=python,shm-default-byte-size."
_OTHER_REASONS = (
    'Up to <<last-with-stale-errno>>, a full /dev/shm is reported as "No such file or directory". '
    "If df /dev/shm shows room, "
    "servers or MPI ranks that share it use the same names, as they do before <<unique-shm-names>>: give "
    "each its own --backend-config=python,shm-region-prefix-name."
)


def _may_hide_a_full_disk(hit: Hit) -> bool:
    """Measured on 2.28: its Boost reports a stale errno. Releases that ask for 1 MB have a later one."""
    return bool(
        re.search(r"64 ?mbs of shared memory\. error: no such file", " ".join(around(hit, 3).split()))
    )


def read_circumstances(hit: Hit) -> Values:
    is_cut_short = "unable to initialize" in hit.words.lower() and "actual" not in hit.fields
    return {
        "is_bare": "bad_alloc" in hit.words and "failed to increase" not in around(hit, 2),
        "lacks_reason": is_cut_short or _may_hide_a_full_disk(hit),
        "has_odd_reason": bool(re.search("error: (?:connection timed out|success|resource temp)", hit.trail)),
        "on_sagemaker": bool(re.search("sagemaker|/opt/ml/", around(hit, 3))),
        "by_analyzer": "load failed: [statuscode" in hit.lead or "[model analyzer]" in hit.above(5),
    }


def unless_a_full_disk(hit: Hit) -> Values | None:
    return None if _may_hide_a_full_disk(hit) else {}


def full_pool(entry: Entry, values: Values, release: Version | None) -> Advice:
    meaning = "/dev/shm, which holds a pool for each Python instance"
    hop = Candidate("shared-memory", meaning, "", entry.fix, entry.notebook)
    size = f"{int(values['actual']):,} bytes" if values.get("actual") else ""
    remarks = [_WHAT_THE_SIZE_IS[entry.code]] if size else []
    if entry.code == "shm-pool-start" and values.get("lacks_reason"):
        return Advice(filled(_NO_REASON, values), [hop], False, [_OTHER_REASONS])
    if values.get("is_bare"):
        return Advice(filled(_NO_ROOM, values), [hop], True, [_LARGER_POOL])
    if values.get("on_sagemaker"):
        remarks.append("SageMaker has no --shm-size: lower SAGEMAKER_TRITON_SHM_DEFAULT_BYTE_SIZE instead.")
    if values.get("has_odd_reason"):
        remarks.append("The reason after Error: may be left over from an earlier call. Run df /dev/shm.")
    if values.get("by_analyzer"):
        remarks.append("For the container that Model Analyzer starts, set --triton-docker-shm-size.")
    return Advice(filled(entry.means, values | {"size": size}), [hop], True, remarks)
