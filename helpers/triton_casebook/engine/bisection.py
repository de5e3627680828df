"""Find the releases between which a fault went away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from triton_casebook.engine.case import Case
from triton_casebook.engine.session import Session
from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.servers import choose_installation, startable_releases
from triton_casebook.versions import Version
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude
from triton_casebook.view.progress import ProgressBar

BAD, GOOD, UNSURE = "reproduced", "not-reproduced", "inconclusive"
Result = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Bisection(ShownAsCard):
    case: str
    trial: str
    results: list[Result]
    """For each release that was run, oldest first: version, verdict, counts and the confidence bound."""
    notes: Sequence[str] = ()
    """What must be said with the result, such as that stand-ins were used."""
    is_readers_own: bool = False
    """Whether the models are the reader's, so that a fault fails the command."""

    @property
    def last_bad(self) -> str | None:
        return next((each["version"] for each in reversed(self.results) if each["verdict"] == BAD), None)

    @property
    def first_good(self) -> str | None:
        """The first release with no fault after the last one with it."""
        versions = [each["version"] for each in self.results]
        later = self.results[versions.index(self.last_bad) :] if self.last_bad else self.results
        return next((each["version"] for each in later if each["verdict"] == GOOD), None)

    @property
    def conclusion(self) -> Conclusion:
        asked = []
        if self.last_bad:
            after = f"first good {self.first_good}" if self.first_good else "no later release is known good"
            says = f"last bad {self.last_bad}, {after}"
            asked.append(Question("the fault", "fault", says, is_expected=not self.is_readers_own))
        if not (self.last_bad or self.first_good):
            asked.append(Question("the fault", "failed", UNSURE))
        if undecided := ", ".join(each["version"] for each in self.results if each["verdict"] == UNSURE):
            says = f"{'' if self.last_bad else 'no fault seen, but '}no answer from {undecided}"
            asked.append(Question(f"the fault in {undecided}", "not-seen", says))
        for each in self.results:
            about = f"the fault in {each['version']}"
            if each.get("instead"):
                asked.append(Question(about, "suspected", f"on {each['version']} {each['instead']}"))
            elif each["verdict"] == GOOD:
                asked.append(Question(about, "clear"))
        return conclude(f"{self.case} ({self.trial})", asked, "no release that ran showed the fault")

    def to_json(self) -> dict[str, Any]:
        found = {key: getattr(self, key) for key in ("case", "trial", "results", "last_bad", "first_good")}
        return {**found, "conclusion": self.conclusion.to_json(), "notes": list(self.notes)}

    def card(self) -> Card:
        table = Table(
            ["Triton", "Verdict", "Result"],
            [[r["version"], r["verdict"], r["finding"]] for r in self.results],
        )
        of_trials = [note for result in self.results for note in result.get("notes", ())]
        notes = list(dict.fromkeys([*self.notes, *of_trials]))
        return Card(self.conclusion.headline, self.conclusion.tone, notes, table)


def bisect(
    case: Case, *, versions: Sequence[str] = (), every: bool = False, notes: Sequence[str] = ()
) -> Bisection:
    """Run the case's decisive trial on the releases that can be started: by halving, or on ``every`` one."""
    if not case.is_triton:
        raise CasebookError(f"{case.name} is not about Triton, so there are no releases to compare.")
    releases = sorted({choose_installation(each).release for each in versions} or startable_releases())
    results: dict[Version, Result] = {}
    with ProgressBar(f"Bisecting {case.name}", "releases") as bar:

        def judge(release: Version) -> str:
            results[release] = _try(case, release, notes)
            bar.update(len(results), len(releases))
            return str(results[release]["verdict"])

        search(releases, judge, every)
    in_order = [results[release] for release in sorted(results)]
    is_readers_own = not case.notebook  # each of our cases has one
    return Bisection(case.name, case.decisive, in_order, notes, is_readers_own)


def search(releases: Sequence[Version], judge: Callable[[Version], str], every: bool = False) -> None:
    """Call ``judge`` at most once a release, until the last bad one and the next good one are neighbours.

    Inconclusive releases are stepped over. Halving assumes one change from bad to good, so if the oldest
    release is good, all are run.
    """
    untried = list(releases)

    def first_answer(candidates: Sequence[Version], position: float) -> tuple[Version, str] | None:
        """Try the candidate at ``position`` (0 is the oldest, 1 the newest) until one is conclusive."""
        left = [release for release in candidates if release in untried]
        while left:
            release = left.pop(min(int(position * len(left)), len(left) - 1))
            untried.remove(release)
            verdict = judge(release)
            if verdict != UNSURE:
                return release, verdict
        return None

    oldest, newest = first_answer(releases, 0), first_answer(releases, 1)
    if every or (oldest and oldest[1] == GOOD):
        for release in untried:
            judge(release)
    elif oldest and newest and newest[1] == GOOD:
        last_bad, first_good = oldest[0], newest[0]
        while middle := first_answer([each for each in releases if last_bad < each < first_good], 0.5):
            if middle[1] == BAD:
                last_bad = middle[0]
            else:
                first_good = middle[0]


def _try(case: Case, release: Version, notes: Sequence[str]) -> Result:
    with Session(case, triton=str(release), only=[case.decisive]) as session:
        session.result.notes += notes
        try:
            trial = session.run(case.decisive)
        except StartFailed as error:  # a user's model may not load on an old release
            nothing = {"total": 0, "faults": 0, "rate_upper_bound": None, "run_dir": None}
            return {"version": str(release), "verdict": UNSURE, "finding": str(error), **nothing}
    if not trial.ran:
        raise CasebookError(f"The trial '{trial.name}' cannot run: {trial.not_run}.")
    counts = {key: trial.to_json()[key] for key in ("finding", "total", "faults", "rate_upper_bound")}
    run = session.result
    about = {"version": str(release), "verdict": run.verdict, "notes": trial.notes}
    return {**about, **counts, "instead": trial.facts.get("instead"), "run_dir": str(run.folder)}
