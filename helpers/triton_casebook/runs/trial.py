"""One trial: a workload's history on one server, and what it shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from triton_casebook.errors import CasebookError
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude

if TYPE_CHECKING:
    import pandas as pd

NO_DEVICE = "no device"  # of a server that did not start
ROLES = ("control", "fault", "fix")
OK, FAULT, ERROR, UNFINISHED = OUTCOMES = ("ok", "fault", "error", "unfinished")
WRONG_ANSWER = "wrong-answer"
"""The ``kind`` of a fault that no trial set out to show: a response with other values than the right ones."""
_ROLE_WORDS = {"control": "A control", "fault": "The set-up under test", "fix": "With a fix"}
_NOT_SHOWN = ["digest", "expected", "got", "returned", "kind", "status"]
_ROWS_SHOWN, _CELL_CHARACTERS = 10, 200


@dataclass
class Evidence:
    """What a workload recorded, and then what a checker made of it.

    ``history`` has a row for each request or response, with at least ``outcome`` and ``detail``, and
    ``facts`` are further JSON values. Only a checker makes an outcome ``fault``, or sets ``doubt``, which
    says why seeing no fault would prove nothing.
    """

    history: "pd.DataFrame"
    unit: str = "requests"
    facts: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None
    failure: str | None = None
    """What broke outside the history, such as the server."""


def empty_history() -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({"outcome": pd.Series(dtype=str), "detail": pd.Series(dtype=str)})


class UnreadHistory(NamedTuple):
    """A stored history. Its texts tell the result, and pandas takes longer to import than all of ``show``."""

    texts: dict[str, list[str]]
    read: Callable[[], "pd.DataFrame"]


class _History:
    """A trial's table. An ``UnreadHistory`` becomes one when it is first asked for."""

    def __get__(self, trial: "Trial | None", owner: type) -> "pd.DataFrame":
        if trial is None:  # dataclasses asks for the default
            return UnreadHistory({"outcome": [], "detail": []}, empty_history)
        if isinstance(trial._rows, UnreadHistory):
            trial._rows = trial._rows.read()
        return trial._rows

    def __set__(self, trial: "Trial", history: "pd.DataFrame | UnreadHistory") -> None:
        trial._rows = history


def upper_bound(total: int, confidence: float = 0.95) -> float:
    """The highest fault rate that would still give no fault in ``total`` independent tries by chance."""
    return 1 - (1 - confidence) ** (1 / total) if total else 1.0


@dataclass(repr=False, eq=False)
class Trial(ShownAsCard):
    name: str
    role: str
    history: _History = _History()
    unit: str = "requests"
    server: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    cost: str = ""
    seconds: float = 0.0
    is_race: bool = False
    expected: bool | None = None
    """Whether this release should show the fault. ``None`` for the reader's own model."""
    doubt: str | None = None
    failure: str | None = None
    """What broke outside the history: a dead server, an interrupt."""
    not_run: str | None = None
    notes: list[str] = field(default_factory=list)
    """What a reader must know about how it was run, such as that a model was moved to the CPU."""

    def __post_init__(self) -> None:
        self._rows: pd.DataFrame | UnreadHistory
        if self.role not in ROLES:
            raise ValueError(f"A trial's role is one of {', '.join(ROLES)}, not {self.role!r}.")
        outcomes = self._texts("outcome")
        if outcomes is None or self._texts("detail") is None or not set(outcomes) <= set(OUTCOMES):
            raise ValueError(f"A history needs the columns detail and outcome ({', '.join(OUTCOMES)}).")

    def _texts(self, column: str) -> list[str] | None:
        if isinstance(self._rows, UnreadHistory):
            return self._rows.texts.get(column)
        return self._rows[column].to_numpy(object, na_value="").tolist() if column in self._rows else None

    def _count(self, column: str, text: str) -> int:
        return (self._texts(column) or []).count(text)

    def _of_first(self, outcome: str, column: str) -> str | None:
        """What the first row with this outcome has in a column."""
        outcomes, texts = self._texts("outcome") or [], self._texts(column)
        return str(texts[outcomes.index(outcome)]) if texts and outcome in outcomes else None

    @property
    def ran(self) -> bool:
        return self.not_run is None

    @property
    def total(self) -> int:
        return len(self._texts("outcome") or [])

    @property
    def _counted(self) -> str:
        return f"{self.total:,} {self.unit.removesuffix('s') if self.total == 1 else self.unit}"

    @property
    def faults(self) -> int:
        return self._count("outcome", FAULT)

    def of_kind(self, kind: str) -> "pd.DataFrame":
        """The rows with a fault of this kind."""
        return self.history[self.history["kind"] == kind] if "kind" in self.history else self.history[:0]

    def has_fault(self, kind: str) -> bool:
        return self._count("kind", kind) > 0

    @property
    def wrong_answers(self) -> int:
        """The faults that are not the one which the trial set out to show."""
        return self._count("kind", WRONG_ANSWER)

    @property
    def rate(self) -> float:
        return self.faults / self.total if self.total else 0.0

    @property
    def example(self) -> str | None:
        """The first fault's text."""
        return self._of_first(FAULT, "detail")

    @property
    def problem(self) -> str | None:
        """What went wrong other than the fault."""
        if self.failure or not self.ran:
            return self.failure
        if errors := self._count("outcome", ERROR):
            status, detail = self._of_first(ERROR, "status") or "FAILED", self._of_first(ERROR, "detail")
            said = detail if status in ("FAILED", detail) else f"{status}: {detail}"
            return f"{errors:,} of {self._counted} failed for another reason: {said}"
        if unfinished := self._count("outcome", UNFINISHED):
            return f"{unfinished:,} of {self._counted} never finished"
        return None if self.total else "the history is empty"

    @property
    def status(self) -> str:
        """``fault seen``, else ``inconclusive``, else ``no fault seen``; or ``not run``."""
        if not self.ran:
            return "not run"
        if self.faults:
            return "fault seen"
        return "inconclusive" if self.problem or self.doubt else "no fault seen"

    @property
    def finding(self) -> str:
        """The result in one phrase."""
        if self.status in ("not run", "inconclusive"):
            return f"{self.status}: {self.not_run or self.problem or self.doubt}"
        if self.faults:
            what = "a wrong answer" if self.wrong_answers == self.faults else "fault"
            also = f"; also, {self.problem}" if self.problem else ""
            return f"{what} in {self.faults:,} of {self._counted} ({percent(self.rate)}){also}"
        if instead := self.facts.get("instead"):
            return str(instead)
        bound = f" (rate below {percent(upper_bound(self.total))}, 95% confidence)" if self.is_race else ""
        return f"no fault in {self._counted}{bound}"

    @property
    def question(self) -> Question:
        says = f"{self.name}: {self.finding}"
        if self.faults:
            return Question(self.name, "fault", says, bool(self.expected) and not self.wrong_answers)
        if self.problem:
            return Question(self.name, "failed", says)
        if "instead" in self.facts:
            return Question(self.name, "suspected", says)
        return Question(self.name, "clear" if self.ran and not self.doubt else "not-seen", says)

    @property
    def conclusion(self) -> Conclusion:
        return conclude("", [self.question] if self.ran else [], self.question.says)

    def shows_fault(self) -> bool:
        """Whether the fault was seen. A trial that decided nothing raises: it proves neither."""
        if self.status in ("not run", "inconclusive"):
            raise CasebookError(self.conclusion.headline)
        return bool(self.faults)

    @property
    def server_label(self) -> str:
        name = {"torchserve": "TorchServe"}.get(self.server.get("name", ""), "Triton")
        return f"{name} {self.server['version']}" if self.server else ""

    def verify(self) -> "Trial":
        """Assert what the case claims of this trial on this server, and return it for display.

        One that broke before it showed the fault fails. One that did not run, or is in doubt, claims nothing.
        """
        if self.wrong_answers or (self.problem and not self.faults):
            raise AssertionError(f"{self.name}: {self.finding}")
        if self.status.endswith("seen") and self.expected not in (None, bool(self.faults)):
            should = "should show the fault" if self.expected else "should show no fault"
            raise AssertionError(f"{self.name} {should} on {self.server_label}, but found: {self.finding}")
        return self

    def to_json(self) -> dict[str, Any]:
        clean_race = self.is_race and self.status == "no fault seen"
        return {
            **{key: getattr(self, key) for key in ("name", "role", "total", "faults", "example", "status")},
            **{key: getattr(self, key) for key in ("finding", "unit", "server", "facts", "cost", "seconds")},
            "rate_upper_bound": upper_bound(self.total) if clean_race else None,
            "expected": self.expected,
            "notes": self.notes,
            "conclusion": self.conclusion.to_json(),
        }

    def card(self) -> Card:
        import pandas as pd

        lines = (
            [f"{_ROLE_WORDS[self.role]}, on {self.server_label}, {self.seconds:.1f} s"] if self.server else []
        )
        lines += self.notes
        lines += [f"First fault: {self.example}"] if self.example else []
        if self.role == "fault" and self.expected is False and self.question.answer == "clear":
            lines.append("That is the right result: this release does not have the fault.")
        if self.role == "fix" and self.expected and self.faults:
            lines.append("That is as known: on this release, this fix is no cure.")
        offending = pd.concat(
            [self.history[self.history["outcome"] == each] for each in (UNFINISHED, ERROR, FAULT)]
        )
        details = []
        if len(offending):
            shown = offending.head(_ROWS_SHOWN).drop(columns=_NOT_SHOWN, errors="ignore")
            shown = shown.dropna(axis="columns", how="all")
            if (shown["detail"] == self.example).all():  # it stands above already
                shown = shown.drop(columns="detail")
            cut = f": the first {len(shown)} of {len(offending):,}" if len(offending) > len(shown) else ""
            details.append((f"Offending rows{cut}", _as_table(shown)))
        return Card(self.conclusion.headline, self.conclusion.tone, lines, details=details)


def _as_table(history: "pd.DataFrame") -> Table:
    history = history[sorted(history.columns, key=lambda name: name == "detail")]  # the long one last
    cells = history.astype(object).where(history.notna(), "")
    rows = [[_cell(value) for value in row] for row in cells.itertuples()]
    return Table(["row", *map(str, history.columns)], rows)


def _cell(value: object) -> str:
    text = str(round(value, 4) if isinstance(value, float) else value)
    return text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"


def percent(rate: float) -> str:
    if 0.995 <= rate < 1:  # "always" and "nearly always" point to different causes
        return ">99%"
    return f"{100 * rate:.0f}%" if rate >= 0.1 else f"{100 * rate:.2g}%"
