"""Server issue 7482: "unexpected deadlock" on every request that names only some outputs."""

import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ensembles import fix, subsets
from triton_casebook.ensembles.subsets.workload import judge_subsets, request_subsets
from triton_casebook.runs import Evidence, Run
from triton_casebook.servers import Model, Models, Triton
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_FIXED = ("chain", "branches", "outer")


def _models() -> Models:
    """The faulty ensembles, and under ``<name>_fixed`` whatever ``fix`` makes of them today."""
    faulty = Models.bundled("output-subset")
    with tempfile.TemporaryDirectory() as scratch:
        faulty.only(*_FIXED).write(Path(scratch, "before"))
        after = Models.read(fix(Path(scratch, "before"), Path(scratch, "after")).out)
        added = {
            name: Model(model.text, model.contents(), is_complete=True)
            for name, model in after.items()
            if name not in faulty
        }
    names = re.compile(f'"({"|".join(_FIXED)})"')
    return (
        faulty
        | added
        | {
            f"{name}_fixed": Model(names.sub(r'"\1_fixed"', after[name].text), is_complete=True)
            for name in _FIXED
        }
    )


def _ask(server: Triton, ensemble: str, outputs: Sequence[Sequence[str]] | None = None) -> Evidence:
    """A fixed ensemble must give the values of the original. Those of ``outer`` are its inner chain's."""
    original = ensemble.removesuffix("_fixed").replace("outer", "chain")
    return request_subsets(server, ensemble, reference=original, subsets=outputs)


def _plan(name: str, role: str, ensemble: str, in_reproduce: bool = False) -> Plan:
    return Plan(
        name,
        role,
        partial(_ask, ensemble=ensemble),
        judge_subsets,
        [ensemble, ensemble.removesuffix("_fixed")],
        fault="output-subset" if role == "fault" else None,
        cure="pass-through-steps" if role == "fix" else None,
        in_reproduce=in_reproduce,
    )


def _pictures(run: Run) -> list[Picture]:
    chain = run.files.get("configs/chain.pbtxt")
    failed = any(trial.faults and trial.facts.get("ensemble") == "chain" for trial in run.trials)
    pruned = [subsets.draw_pruning(Model(chain).config, ["GRADE"])] if chain and failed else []
    return [*pruned, subsets.draw_outcomes(*run.trials)]


CASE = Case(
    name="output-subset",
    family="deadlock",
    matrix_label="Output subset\n“deadlock”",
    notebook="05_output_subset_deadlock",
    title="An ensemble fails with “unexpected deadlock” when you ask for only some outputs",
    symptom="A request that names only some outputs always fails with “unexpected deadlock”.",
    cause="Triton prunes the steps that a request does not need, miscounts, and drops a needed one.",
    fix=advice("output-subset"),
    affected=KNOWN_FAULTS["output-subset"].affected,
    decisive="chain",
    models=_models,
    pictures=_pictures,
    plans=[
        _plan("two heads", "control", "heads", in_reproduce=True),
        _plan("chain", "fault", "chain", in_reproduce=True),
        _plan("branches", "fault", "branches"),
        _plan("branches, swapped", "fault", "branches_swapped"),
        _plan("nested", "fault", "outer"),
        Plan(
            "chain, asking for everything",
            "fix",
            partial(_ask, ensemble="chain", outputs=[["WASHED", "GRADE"]] * 2),
            judge_subsets,
            ["chain"],
            cure="request-every-output",
        ),
        _plan("chain, fixed", "fix", "chain_fixed", in_reproduce=True),
        _plan("branches, fixed", "fix", "branches_fixed"),
        _plan("nested, fixed", "fix", "outer_fixed"),
    ],
)
