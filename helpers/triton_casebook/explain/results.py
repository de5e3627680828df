"""What ``explain`` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from textwrap import indent
from typing import Any

from triton_casebook.versions import Version
from triton_casebook.view.cards import Card, ShownAsCard
from triton_casebook.view.conclusion import Conclusion, Tone

EVIDENCE = {
    "live": "provoked on a live server",
    "source": "read from Triton's source",
    "report": "a wording found in a public report or a library, not reproduced here",
    "recalled": "a library's wording as a language model recalls it, neither reproduced nor looked up",
}
_MOST_UNRECOGNISED = 8
_WHAT_TO_TRY = (
    "Next: give the server's whole log, from its start; a client often hears only the consequence. "
    "Start Triton with --log-verbose=1 if that says too little.",
    "For a model that does not load, run triton-casebook check REPOSITORY --deployed. For a hang, or "
    "answers that are wrong or out of order, run triton-casebook probe --url URL.",
)


@dataclass(frozen=True)
class Candidate:
    """A hop or a cause, the test that tells it from the others, and what to change if it is the one."""

    name: str
    meaning: str
    test: str
    change: str
    notebook: str


@dataclass(frozen=True)
class Decoded:
    """A size read as a whole batch of one model. ``layout`` is one of those in ``sizes.wire``."""

    bytes: int
    model: str
    layout: str
    batch: int
    item: str
    unexplained_bytes: int
    largest_batch: int | None

    @property
    def sentence(self) -> str:
        message = self.layout.replace("backend-", "batched backend ")
        rest = f"all but {self.unexplained_bytes} bytes" if self.unexplained_bytes else "to the byte"
        fits = "" if self.largest_batch is None else f" The largest batch that fits is {self.largest_batch}."
        items = f"{self.batch} item{'s' * (self.batch != 1)}"
        return f"{self.bytes:,} is {items} of {self.item} in a {message} of {self.model!r}, {rest}.{fits}"


@dataclass(frozen=True, repr=False)
class Diagnosis(ShownAsCard):
    """One distinct error. ``sizes`` counts its repeats by size, and ``actual_bytes`` is the largest."""

    family: str
    code: str
    summary: str
    certain: bool
    candidates: list[Candidate]
    count: int
    first_line: int
    example: str
    actual_bytes: int | None = None
    limit_bytes: int | None = None
    sizes: dict[int, int] = field(default_factory=dict)
    model: str | None = None
    remarks: list[str] = field(default_factory=list)
    in_repository: list[str] = field(default_factory=list)
    decoded: list[Decoded] = field(default_factory=list)
    topic: str = ""
    place: str = ""
    evidence: str = "source"

    @property
    def hops(self) -> list[str]:
        """Who may have enforced the limit, likeliest first. Only the family ``size`` has any."""
        return [candidate.name for candidate in self.candidates] if self.family == "size" else []

    @property
    def next_step(self) -> str:
        first = self.candidates[0]
        if self.candidates[1:]:
            return f"the text cannot tell {len(self.candidates)} causes apart. Test each, likeliest first."
        return (
            first.change
            if self.certain or not first.test
            else f"check that {first.test} If so, {first.change}"
        )

    @property
    def steps(self) -> str:
        """What to do, on one line that stands alone: the next step, or each cause with its test and fix."""
        if not self.candidates[1:]:
            return self.next_step
        return " ".join(self._numbered_causes)

    @property
    def _numbered_causes(self) -> list[str]:
        return [
            f"{number}. {each.meaning}. Test: {each.test} Fix: {each.change}"
            for number, each in enumerate(self.candidates, 1)
        ]

    @property
    def advice(self) -> str:
        """Everything that there is to say, unfolded."""
        lines = [f"Where: {self.place}"] if self.place else []
        lines += [*self.remarks, *(f"In your repository: {line}" for line in self.in_repository)]
        if self.candidates[1:]:
            lines.append("The text alone cannot tell these apart. Likeliest first:")
        for each in self.candidates:
            lines += [f"{each.name}: {each.meaning}"] if each.test else []
            lines += [f"Test: {each.test}"] if each.test else []
            lines.append(f"Change: {each.change}")
        return "\n".join([*lines, f"Read {self._notebooks} (run: triton-casebook lab)."])

    @property
    def _where(self) -> str:
        if self.first_line == self.count == 1:
            return self.place
        seen = f"line {self.first_line:,} of the text" + (f", {self.count:,} times in all" * (self.count > 1))
        return f"{self.place} ({seen})" if self.place else seen

    @property
    def _notebooks(self) -> str:
        return ", ".join(dict.fromkeys(f"{each.notebook}.ipynb" for each in self.candidates))

    @property
    def conclusion(self) -> Conclusion:
        return Conclusion("fault" if self.certain else "unsure", self.summary)

    def to_json(self) -> dict[str, Any]:
        sizes = [{"bytes": size, "count": count} for size, count in self.sizes.items()]
        return asdict(self) | {
            "hops": self.hops,
            "advice": self.advice,
            "next": self.next_step,
            "sizes": sizes,
        }

    def card(self) -> Card:
        """Cause, place and next step, a line each. The message and its sources are folded."""
        lines = [f"Where: {self._where}"] if self._where else []
        lines += [*self.remarks, *(f"In your repository: {line}" for line in self.in_repository)]
        if len(self.candidates) == 1 and self.candidates[0].test and self.family != "size":
            lines.append(f"That leaves: {self.candidates[0].meaning}.")
        lines.append(f"Next: {self.next_step}")
        if self.candidates[1:]:
            lines += self._numbered_causes
        sources = [
            f"Entry {self.code}: {EVIDENCE[self.evidence]}.",
            f"Read {self._notebooks} (run: triton-casebook lab).",
        ]
        more = Card(self.example, lines=sources)
        return Card(
            self.summary, self.conclusion.tone, lines, details=[("The message, and more to read", more)]
        )


@dataclass(frozen=True, repr=False)
class Explanation(ShownAsCard):
    """The diagnoses, causes first. ``unrecognised`` holds the number and text of other error lines."""

    diagnoses: list[Diagnosis]
    notes: list[str]
    triton: Version | None = None
    unrecognised: list[tuple[int, str]] = field(default_factory=list)
    harmless: list[str] = field(default_factory=list)

    @property
    def conclusion(self) -> Conclusion:
        """Never a tick: a log with no error that we know does not prove a healthy server."""
        if len(self.diagnoses) == 1:
            return self.diagnoses[0].conclusion
        if self.diagnoses:
            tone: Tone = "fault" if any(each.certain for each in self.diagnoses) else "unsure"
            others = f", and {len(self.unrecognised)} more not recognised" if self.unrecognised else ""
            return Conclusion(tone, f"{len(self.diagnoses)} distinct errors, first things first{others}")
        if self.unrecognised:
            return Conclusion("unsure", "This text holds errors, but none that the catalogue knows", 1)
        return Conclusion("plain", "No error is recognised in this text", 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "diagnoses": [diagnosis.to_json() for diagnosis in self.diagnoses],
            "notes": self.notes,
            "triton": str(self.triton) if self.triton else None,
            "unrecognised": [{"line": line, "text": text} for line, text in self.unrecognised],
            "harmless": self.harmless,
            "conclusion": self.conclusion.to_json(),
        }

    def card(self) -> Card:
        shown = self.unrecognised[:_MOST_UNRECOGNISED]
        lines = [f"Not recognised, line {line:,}: {text}" for line, text in shown]
        if self.triton and self.diagnoses:
            lines.append(f"The advice is for Triton {self.triton.short}.")
        lines += self.notes
        details = (
            [("Lines that a healthy server logs too", "\n".join(self.harmless))] if self.harmless else []
        )
        if len(self.diagnoses) == 1:
            only = self.diagnoses[0].card()
            return replace(only, lines=[*only.lines, *lines], details=[*only.details, *details])
        headline, tone = self.conclusion.headline, self.conclusion.tone
        if not self.diagnoses:
            return Card(headline, tone, [*lines, *self.harmless, *_WHAT_TO_TRY])
        return _Stack(headline, tone, lines, details=details, cards=[each.card() for each in self.diagnoses])


@dataclass(frozen=True, repr=False)
class _Stack(Card):
    """A card with further cards under it."""

    cards: Sequence[Card] = ()

    def _repr_html_(self) -> str:
        inner = (f'<div style="margin:8px 0 0 14px">{card._repr_html_()}</div>' for card in self.cards)
        return super()._repr_html_() + "".join(inner)

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *(indent(repr(card), "  ") for card in self.cards)])
