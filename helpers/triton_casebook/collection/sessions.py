"""Run a case by its name."""

from collections.abc import Mapping, Sequence
from typing import Any

from triton_casebook.cases import get_case
from triton_casebook.engine import bisection
from triton_casebook.engine.case import Case
from triton_casebook.engine.session import Session
from triton_casebook.runs import Run

_open: dict[str, Session] = {}


def _declared(case: str | Case) -> Case:
    return get_case(case) if isinstance(case, str) else case


def open_case(name: str | Case, **settings: Any) -> Session:
    """A ``Session`` for a notebook. Running the cell again closes the one before, so no server is left."""
    case = _declared(name)
    if case.name in _open:
        _open.pop(case.name).close()
    _open[case.name] = Session(case, **settings)
    return _open[case.name]


def reproduce(
    case: str,
    *,
    triton: str | None = None,
    url: str | None = None,
    upload: bool | None = None,
    device: str | None = None,
    headers: Mapping[str, str] | None = None,
    ca_cert: str | None = None,
) -> Run:
    """Run a case's controls, faults and fixes. It stops at the first trial that breaks."""
    declared = get_case(case)
    names = [plan.name for plan in declared.plans if plan.in_reproduce]
    with Session(
        declared,
        triton=triton,
        url=url,
        upload=upload,
        device=device,
        headers=headers,
        ca_cert=ca_cert,
        only=names,
    ) as session:
        for name in names:
            if session.run(name).question.answer == "failed":
                break
    return session.result


def bisect(case: str | Case, *, versions: Sequence[str] = (), every: bool = False) -> bisection.Bisection:
    """Run the case's decisive trial on the pinned releases: by halving, or on ``every`` one."""
    return bisection.bisect(_declared(case), versions=versions, every=every)
