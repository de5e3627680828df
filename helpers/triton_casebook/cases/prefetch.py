"""Fill the cache ahead of time."""

from pathlib import Path

from triton_casebook.cases import CASE_NAMES, get_case
from triton_casebook.servers.builds import fetch_triton, pinned, pinned_builds
from triton_casebook.servers.cache import cache_dir
from triton_casebook.servers.model_python import model_python
from triton_casebook.servers.perf import fetch_perf
from triton_casebook.servers.torchserve import fetch_torchserve


def fetch_all(every: bool = False) -> tuple[Path, list[str]]:
    """Fetch what the notebooks use, or ``every`` pinned release too. Returns the cache and its contents."""
    cases = [case for case in map(get_case, CASE_NAMES) if not case.start]
    used = {pinned(plan.version or case.version) for case in cases for plan in case.plans}
    releases = sorted(pinned_builds() if every else used)
    for release in releases:
        fetch_triton(release)
    model_python()
    fetch_perf("perf_client")
    fetch_perf("perf_analyzer")
    fetch_torchserve()
    tools = ["the models' Python", "perf_client", "perf_analyzer", "TorchServe"]
    return cache_dir(), [*(f"Triton {release.short}" for release in releases), *tools]
