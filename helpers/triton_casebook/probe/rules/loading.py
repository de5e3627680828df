"""What the repository index and the readiness checks say."""

from collections.abc import Iterator

from triton_casebook.checking.registry import Topic, rule
from triton_casebook.configs.findings import listed
from triton_casebook.probe.findings import Remark
from triton_casebook.probe.rules.wording import what_to_do
from triton_casebook.probe.survey import Survey
from triton_casebook.versions import Version

INDEX = Topic(0, "Findings from the index and the readiness checks")


@rule("model-not-ready", "error", INDEX)
def model_not_ready(reason: str | None, release: Version) -> Iterator[Remark]:
    """A model, or one of its versions, failed to load, or is loaded and fails its readiness check.

    The finding quotes Triton's reason. A model whose config does not parse has no reason in the index, and is
    listed only as not loaded.
    """
    if reason is None:
        message = "It is loaded, but not ready. Its Python process has died, or its own is_ready() says no."
        yield Remark(message, "Keep the server's log, which says why. Then reload the model.")
    else:
        otherwise = "Run `triton-casebook check --deployed` on the repository."
        yield Remark(f"It failed to load: {reason}", what_to_do(reason, release) or otherwise)


@rule("server-not-ready", "error", INDEX)
def server_not_ready(found: Survey) -> Iterator[Remark]:
    """The server fails its readiness check, so a balancer or Kubernetes sends it no requests."""
    if found.is_ready:
        return
    if culprits := [*found.failed, *found.unready]:
        yield Remark(f"The server is not ready, because of {listed(culprits)}.", "Mend or unload that first.")
    else:
        fix = "Probe the whole server to see which model is not ready, or read its log."
        yield Remark("The server is not ready. One model that is loading or has failed is enough.", fix)
