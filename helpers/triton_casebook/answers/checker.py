"""Judge the history of a comparison. An input's answer alone is its reference."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from triton_casebook.answers import measures, values
from triton_casebook.answers.contract import breach
from triton_casebook.answers.outputs import Output
from triton_casebook.configs.findings import counted, listed
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import with_doubt, with_faults
from triton_casebook.runs.trial import ERROR, OK, percent

# The kinds of fault, worst first.
CROSSED, STATE, SHUFFLED, MOVED = "crossed", "keeps-state", "shuffled", "moved"
BREAKS_CONFIG, NOT_FINITE, CUT_SHORT, FORGETS = "breaks-config", "not-finite", "cut-short", "forgets"
BY_COMPARISON = (CROSSED, STATE, SHUFFLED, MOVED)
KINDS = (*BY_COMPARISON, BREAKS_CONFIG, NOT_FINITE, CUT_SHORT, FORGETS)
FEWEST_IN_COMPANY = 8
_COMPANY = {
    measures.TOGETHER: "as concurrent requests",
    measures.ONE_BATCH: "as rows of one request",
    measures.BATCHES: "as concurrent requests of several rows",
    measures.AFTER_ANOTHER: "as rows of one request",
}


@dataclass(frozen=True)
class Fault:
    kind: str
    output: str
    details: "pd.Series[str]"
    """For each row that has it."""
    says: str


@dataclass(frozen=True)
class Gap:
    """What was not judged. ``is_sign`` if it was seen and may be a fault."""

    why: str
    says: str
    is_sign: bool = False


def judge_answers(evidence: Evidence, log: str = "") -> Evidence:
    """Adds the facts ``faults`` and ``gaps``, and the columns ``distance`` and ``owner``."""
    comparison = Comparison(evidence)
    faults, gaps = comparison.faults, list(comparison.gaps())
    facts = {
        "faults": [{"kind": each.kind, "output": each.output, "says": each.says} for each in faults],
        "gaps": list(map(dataclasses.asdict, gaps)),
        "refusal": next(iter(comparison.refused_batches["detail"]), ""),
        "same_for_all": [each.name for each in comparison.outputs if not (each.tells_apart or each.noise)],
    }
    judged = dataclasses.replace(evidence, history=comparison.summed_up(), facts=evidence.facts | facts)
    for fault in reversed(faults):
        rows = pd.Series(judged.history.index.isin(fault.details.index), judged.history.index)
        judged = with_faults(judged, rows, fault.kind, fault.details.reindex(judged.history.index))
    judged.history = judged.history.reset_index(drop=True)
    return with_doubt(judged, "; ".join(gap.says for gap in gaps[:3]) or None)


class Comparison:
    def __init__(self, evidence: Evidence) -> None:
        history, self._facts = evidence.history, evidence.facts
        is_error = history["outcome"] == ERROR
        is_unfit = is_error & (history["phase"] == measures.ALONE) & self._facts["is_made_up"]
        is_too_many = is_error & (history["phase"] == measures.ONE_BATCH)
        self.refused_batches = history[is_too_many]
        # A model may rightly refuse what we made up. If it took nothing, the refusals are all that there is.
        is_kept = ~(is_unfit | is_too_many) | is_unfit.all()
        self._history = history[is_kept]
        answers = history[history["outcome"] == OK]
        self._answers = answers.assign(is_alone=(answers["in_flight"] == 1) & (answers["rows"] == 1))
        self.outputs = [
            Output(self._answers, each, self._facts["may_use_gpu"]) for each in self._facts["outputs"]
        ]

    def varied_inputs(self) -> list[int]:
        """Those whose answers alone differ."""
        unsettled = [each for each in self.outputs if each.is_unsettled and not each.is_plainly_crossed]
        rows = [each.is_alone & (each.distance > each.noise / 10) for each in unsettled]
        return sorted({int(number) for each in rows for number in self._answers["input"][each]})

    def keeps_state(self) -> bool:
        return any(each.keeps_state for each in self.outputs)

    def unconfirmed_turns(self) -> list[int]:
        """The turns in which an answer moved, while more tries could still make a fault of that."""
        if any(each.wrong.any() for each in self.outputs):
            return []
        rows = [each.suspects for each in self.outputs if each.suspects.any() and not each.is_proven]
        return sorted({int(turn) for each in rows for turn in self._answers["turn"][each]})

    def summed_up(self) -> pd.DataFrame:
        """The history, with each answer's largest ``distance``, and the ``owner`` of a wrong one."""
        history = self._history.assign(distance=float("nan"), owner=float("nan"))
        for output in [each for each in self.outputs if each.wrong.any()] or self.outputs:
            history["distance"] = history["distance"].combine(output.distance.reindex(history.index), _larger)
            history["owner"] = history["owner"].fillna(output.owners.where(output.wrong))
        return history

    @cached_property
    def faults(self) -> list[Fault]:
        found = [fault for each in self.outputs for fault in (*self._compared(each), *self._by_itself(each))]
        return sorted([*found, *self._forgetting()], key=lambda fault: KINDS.index(fault.kind))

    def _compared(self, output: Output) -> Iterator[Fault]:
        answers, name = self._answers, output.name
        inputs = "input " + answers["input"].astype(str)
        if self._facts.get("cache_hits") and not output.is_plainly_crossed:
            return  # a cached answer recurs even if the model samples
        if output.keeps_state:
            asked = answers[answers["after"].notna()]
            own = (asked["digest"] == answers["digest"].shift()[asked.index]).iloc[1:].all()
            how = "was that of the request before it" if own else "followed what was sent before it"
            others = " or ".join(str(int(each)) for each in sorted(set(asked["after"]) - {0}))
            says = (
                f"'{name}' depends on earlier requests. Input {asked['input'].iloc[0]} was sent alone "
                f"{len(asked) - 1} times, after input {others}, and each time its answer {how}. "
                "Sampling or a clock would not do that."
            )
            rows = output.is_alone & (output.distance > min(output.rounding, output.noise / 10))
            yield Fault(STATE, name, inputs[rows] + f": '{name}' depends on earlier requests", says)
            return
        if count := int(output.reordered.sum()):
            says = f"{count:,} of {len(answers):,} streams had their usual '{name}' in another order."
            yield Fault(
                SHUFFLED,
                name,
                inputs[output.reordered] + f": the responses of '{name}' came in another order",
                says,
            )
        wrong = output.wrong
        if not wrong.any():
            return
        owners = output.owners[wrong].dropna().astype(int)
        is_crossed = 4 * len(owners) >= wrong.sum()
        details = (
            inputs[wrong] + f": '{name}' " + output.distance[wrong].map(lambda each: _how_far(output, each))
        )
        if is_crossed:
            parts = output.column("gap")[owners.index] > max(
                output.rounding, 2 * output.noise * output.is_float
            )
            what = parts.map({True: " got responses of input ", False: " got the answer of input "})
            details[owners.index] = inputs[owners.index] + what + owners.astype(str) + f" in '{name}'"
            example = details[owners.index[0]]
            says = f"{len(owners):,} of {len(answers):,} answers were another input's: {example}."
            if moved := wrong.sum() - len(owners):
                says += f" Another {moved:,} were wrong too."
        else:
            far = _how_far(output, output.distance[wrong].max(), "up to ")
            says = f"In {wrong.sum():,} of {(~output.is_alone).sum():,} answers in company, '{name}' {far}."
        yield Fault(
            CROSSED if is_crossed else MOVED, name, details, f"{says} {self._company_of(wrong, is_crossed)}"
        )

    def _company_of(self, wrong: "pd.Series[bool]", is_crossed: bool) -> str:
        answers = self._answers
        phases = answers["phase"].map(_COMPANY).mask(answers["is_alone"], "alone")
        counts = wrong.groupby(phases, sort=False).agg(["sum", "size"])
        says = (
            "Wrong "
            + "; ".join(f"{phase}: {row['sum']:,} of {row['size']:,}" for phase, row in counts.iterrows())
            + "."
        )
        is_shorter = answers["input_bytes"] < answers.groupby("turn")["input_bytes"].transform("max")
        longest = wrong[~answers["is_alone"] & ~is_shorter]
        if not is_crossed and len(longest) >= 5 and longest.mean() <= wrong[is_shorter].mean() / 3:
            says += " It happens beside longer inputs, which points to padding."
        return says

    def _by_itself(self, output: Output) -> Iterator[Fault]:
        answers, name = self._answers, output.name
        declared = next(each for each in self._facts["outputs"] if each["name"] == name)
        pairs = list(zip(answers["returned"], answers["rows"], strict=True))
        found = {pair: breach(declared, pair[0], int(pair[1]), self._facts) for pair in set(pairs)}
        details = pd.Series([found[pair] for pair in pairs], answers.index, dtype=str)
        kinds = {
            BREAKS_CONFIG: details,
            NOT_FINITE: self._not_finite(output).map({True: f"'{name}' holds NaN or infinity", False: ""}),
            CUT_SHORT: (output.column("flaw") == values.ZEROS_LOST).map(
                {True: f"'{name}' holds a file that has lost the zero bytes at its end", False: ""}
            ),
        }
        for kind, texts in kinds.items():
            if len(texts := texts[texts != ""]):
                yield Fault(
                    kind, name, texts, f"{texts.iloc[0]}, in {len(texts):,} of {len(answers):,} answers."
                )

    def _not_finite(self, output: Output) -> "pd.Series[bool]":
        """A made-up zero or negative number may be no fit input, as for a divisor or a root."""
        rows = output.column("flaw") == values.NOT_FINITE
        unfit = set(self._answers["input"][rows & output.is_alone]) & set(
            self._facts.get("daring_inputs", ())
        )
        return rows & ~self._answers["input"].isin(unfit)

    def _forgetting(self) -> Iterator[Fault]:
        """A sequence is its input, the first input, and its input again."""
        if not (self._facts["has_python_state"] and "digests" in self._answers and len(self._answers)):
            return
        first, middle, last = (self._answers["digests"].str.split().str[place] for place in range(3))
        if first.nunique() > 1 and middle.nunique() == 1 and (first == last).all():
            says = (
                "The declared state is never kept: each request of a sequence is answered as if it began it."
            )
            yield Fault(FORGETS, "", pd.Series("the sequence's state was not kept", first.index), says)

    def gaps(self) -> Iterator[Gap]:
        if self._answers.empty:
            return
        if hits := self._facts.get("cache_hits"):
            yield Gap("cache", f"a response cache answered {counted(hits, 'time')} in place of the model")
            return
        faulty = {fault.output for fault in self.faults if fault.kind in BY_COMPARISON}
        for output in self.outputs:
            if output.name not in faulty:
                yield from self._gaps_of(output)
        if not faulty:
            yield from self._gaps_of_the_load()

    def _gaps_of(self, output: Output) -> Iterator[Gap]:
        name, flaws = f"'{output.name}'", output.column("flaw")
        company = ~output.is_alone
        changed = output.deviates & company
        share = f"{changed.sum():,} of {company.sum():,} answers in company"
        if output.varies and self._facts.get("state_tested"):
            says = (
                f"{name} differs when the same request is sent alone again, so it was not judged. "
                "No link to the request before it was found: it may sample, or hold a time or a count"
            )
            yield Gap("varies", says)
        elif output.varies:
            says = (
                f"{name} differs when the same request is sent alone again, so it was not judged. "
                "It may sample or keep state: there were too few inputs, requests or seconds to tell"
            )
            yield Gap("varies-untested", says)
        elif output.suspects.any():
            why = (
                "rounding can tip a near tie" if output.is_proven else "that is too few to rule out sampling"
            )
            yield Gap(
                "tipped" if output.is_proven else "few",
                f"{name} changed in {share} and in none alone, but {why}",
                True,
            )
        elif changed.any() and output.only_describes:
            yield Gap(
                "describes",
                f"{name} is the same for every input, and changed in {share}. It may describe the batch",
            )
        elif changed.any():
            far = _how_far(output, output.distance[changed].max(), "up to ")
            says = (
                f"in {share}, {name} {far}. That is more than rounding in {output.type}, "
                "but a model that computes in fewer bits may do it"
            )
            yield Gap("precision", says)
        elif output.column("longer").notna().any():
            yield Gap(
                "longer", f"in a batch, {name} has further values beside its own, and those were not judged"
            )
        if (flaws == values.MINUS_INFINITY).any():
            yield Gap(
                "-inf", f"{name} holds minus infinity, which is right only as a mask or the log of zero", True
            )
        if ((flaws == values.NOT_FINITE) & ~self._not_finite(output)).any():
            yield Gap(
                "unfit", f"{name} holds NaN or infinity for made-up inputs that are not all positive", True
            )
        counts = flaws[self._answers["responses"] > 2] if "responses" in self._answers else flaws[:0]
        if len(counts) and (counts == values.OUT_OF_COUNT).all():
            yield Gap("counter", f"{name} seems to number the responses, and is always out of order", True)

    def _gaps_of_the_load(self) -> Iterator[Gap]:
        answers, facts = self._answers, self._facts
        concurrent = answers[answers["in_flight"] > 1]
        inputs = answers["input"].nunique()
        if inputs < 2:
            yield Gap(
                "one-input", "with one distinct input, a request that got another's answer would look right"
            )
        elif not any(each.tells_apart or each.varies for each in self.outputs):
            yield Gap(
                "ignores", f"all {inputs} inputs get the same answer, so a crossed one would look right"
            )
        if len(concurrent) < FEWEST_IN_COMPANY:
            yield Gap(
                "short",
                f"{counted(len(concurrent), 'answer')} came while others were in flight, which is too few",
            )
        elif names := facts.get("never_batched"):
            yield Gap(
                "unbatched",
                f"the batcher of {listed(names)} never joined two requests, so it was not seen to split them",
            )
        if len(self.refused_batches):
            rows = self.refused_batches["rows"].iloc[0]
            yield Gap(
                "refused",
                f"a request of {rows} rows failed, though the config allows {facts['max_batch_size']}",
                True,
            )
        elif (
            facts["kind"] == "unary" and facts["max_batch_size"] > 1 and len(concurrent) >= FEWEST_IN_COMPANY
        ):
            if not (answers["rows"] > 1).any():
                yield Gap("short", "no request of several rows was sent")
            elif inputs > 1 and facts["most_alike"] < 2 and not facts["is_ragged"]:
                yield Gap("unlike", "no two inputs have the same shape, so no batch held different ones")


def _larger(one: float, other: float) -> float:
    return other if pd.isna(one) or other > one else one


def _how_far(output: Output, distance: float, up_to: str = "") -> str:
    if output.is_float and distance != values.UNRELATED:
        return f"moved from the answer alone by {up_to}{percent(distance)} of its size"
    if output.type != "BYTES" and 0 < distance < values.UNRELATED:
        return f"differs from the answer alone in {up_to}{percent(distance)} of its values"
    return "differs from the answer alone"
