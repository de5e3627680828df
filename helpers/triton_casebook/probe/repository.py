"""A user's model repository as a case for ``bisect``."""

from pathlib import Path
from typing import Any

from triton_casebook.engine.case import Case
from triton_casebook.errors import CasebookError
from triton_casebook.probe.findings import DEADLOCK, ORDER, SUBSETS
from triton_casebook.probe.loads import Loads
from triton_casebook.probe.sending import own_case
from triton_casebook.servers import Models

_FAULTS = {"deadlock": DEADLOCK, "order": ORDER, "subsets": SUBSETS}


def repository_case(repository: str | Path, model: str, fault: str | None = None, **bounds: Any) -> Case:
    """``fault`` is ``deadlock``, ``order`` or ``subsets``. ``bounds`` are those of ``probe``."""
    models = Models.read(repository).only(model)
    for name, each in models.items():
        has_code = any(file.endswith(".py") for file in each.files)
        kind = each.config.backend or each.config.platform or ("python" if has_code else "")
        if kind not in ("python", "ensemble"):
            raise CasebookError(
                f"{name!r} needs {f'the {kind}' if kind else 'another'} backend; the pinned builds have "
                "only Python's. Use --stand-ins, or run `probe --load` against each release's container."
            )
    is_streamed = any(each.config.model_transaction_policy.decoupled for each in models.values())
    fault = fault or (
        "deadlock" if models[model].config.ensemble_scheduling.step and not is_streamed else "order"
    )
    if fault not in _FAULTS:
        raise CasebookError(f"Unknown fault {fault!r}. Choose {', '.join(_FAULTS)}.")
    # The server is ours here, so the load can be heavier than a probe's.
    return own_case(Loads(model, **{"requests": 4000, "concurrency": 32, **bounds}), models, _FAULTS[fault])
