"""The same trials, sent past the proxy to the server's own address."""

import dataclasses
from typing import Any

from triton_casebook.engine.case import Plan
from triton_casebook.engine.session import Session
from triton_casebook.probe.findings import AFTERWARDS, DIRECTLY, RESPONSES, SIZE
from triton_casebook.runs import Evidence
from triton_casebook.runs.examination import is_broken
from triton_casebook.servers import Triton


def sent_directly(plan: Plan) -> Plan:
    def workload(_: Triton, direct: Triton, **parameters: Any) -> Evidence:
        return plan.workload(direct, **parameters)

    return dataclasses.replace(plan, name=plan.name + DIRECTLY, workload=workload)


def send_directly(session: Session, direct: Triton) -> None:
    """Repeat the trials that a proxy can change. A model that may be hung is sent nothing more."""
    sent = {trial.name for trial in session.result.trials if trial.ran}
    for name in (RESPONSES, SIZE):
        if name in sent and AFTERWARDS not in sent and is_broken(session.run(name + DIRECTLY, direct=direct)):
            return
