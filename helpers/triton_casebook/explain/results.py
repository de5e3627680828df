"""What ``explain`` returns."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from html import escape
from textwrap import indent
from typing import Any, NamedTuple

from triton_casebook.versions import Version
from triton_casebook.view.cards import Card, ShownAsCard
from triton_casebook.view.conclusion import Answer, Conclusion, Question, conclude

EVIDENCE = {
    "live": "provoked on a live server",
    "source": "read from Triton's source",
    "report": "a wording found in a library or a public report, not reproduced on a server",
}
_MOST_UNRECOGNISED = 8
_MOST_ALIKE = 12
_WHAT_TO_TRY = (
    "Next: give the server's whole log, from its start; a client often hears only the consequence. "
    "Start Triton with --log-verbose=1 if that says too little.",
    "For a model that does not load, run triton-casebook check REPOSITORY --deployed. For a hang, run "
    "triton-casebook stacks before any restart. For answers that are wrong or out of order, run "
    "triton-casebook probe --url URL --model MODEL --load. Or describe the fault here, in words.",
)


@dataclass(frozen=True)
class Candidate:
    """A hop or a cause, the test that tells it from the others, and what to change if it is the one."""

    name: str
    meaning: str
    test: str
    change: str
    notebook: str


class Lead(NamedTuple):
    """A possible cause of a fault with no message, the test that tells, and the cure if it is the one."""

    code: str
    cause: str
    test: str
    cure: str
    notebook: str
    source: str

    def card(self, number: int) -> Card:
        lines = [f"Test: {self.test}", f"Cure: {self.cure}"]
        more = [("Source", self.source)]
        return _Stack(
            f"{number}. Perhaps: {self.cause}", "plain", lines, details=more, notebooks=[self.notebook]
        )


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
    source: str = ""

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
        return "\n".join([*lines, _to_read(self._notebooks)])

    @property
    def _where(self) -> str:
        if self.first_line == self.count == 1:
            return self.place
        seen = f"line {self.first_line:,} of the text" + (f", {self.count:,} times in all" * (self.count > 1))
        return f"{self.place} ({seen})" if self.place else seen

    @property
    def _notebooks(self) -> list[str]:
        return list(dict.fromkeys(each.notebook for each in self.candidates))

    @property
    def question(self) -> Question:
        """The reader came with this fault, so finding it fails no command."""
        return Question(self.code, "fault" if self.certain else "suspected", self.summary, is_expected=True)

    @property
    def conclusion(self) -> Conclusion:
        return conclude("", [self.question])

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
        more = Card(self.example, lines=[f"Entry {self.code}: {EVIDENCE[self.evidence]}.", self.source])
        details = [("The message, and its source", more)]
        return _Stack(self.summary, self.conclusion.tone, lines, details=details, notebooks=self._notebooks)


@dataclass(frozen=True, repr=False)
class Explanation(ShownAsCard):
    """The diagnoses, causes first; or, with none, the ``leads``."""

    diagnoses: list[Diagnosis]
    notes: list[str]
    triton: Version | None = None
    unrecognised: list[tuple[int, str]] = field(default_factory=list)
    """The number and text of other error lines. ``more_unrecognised`` counts those that found no room."""
    harmless: list[str] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)
    more_unrecognised: int = 0
    beside: list[tuple[int, str]] = field(default_factory=list)
    """Error lines that are taken for more words about a diagnosis."""
    not_read: list[str] = field(default_factory=list)

    @property
    def conclusion(self) -> Conclusion:
        """Never a tick: a log with no error that we know does not prove a healthy server."""
        questions = [each.question for each in self.diagnoses]
        if unknown := len(self.unrecognised) + self.more_unrecognised:
            said = "This text holds errors, but none that the catalogue knows"
            said = f"{unknown:,} error lines are not recognised" if self.diagnoses else said
            questions.append(Question("other errors", "not-seen", said))
        elif self.leads:
            said = "No message is recognised. These are leads to test, likeliest first, and no diagnosis"
            questions.append(Question("a fault with no message", "not-seen", said))
        answer: Answer = "not-seen" if self.diagnoses else "failed"
        questions += [Question("the whole text", answer, each) for each in self.not_read]
        found = conclude("", questions, "No error is recognised in this text")
        return found if self.diagnoses else replace(found, exit_status=found.exit_status or 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "diagnoses": [diagnosis.to_json() for diagnosis in self.diagnoses],
            "leads": [lead._asdict() for lead in self.leads],
            "notes": [*self.notes, *self.not_read],
            "triton": str(self.triton) if self.triton else None,
            "unrecognised": [{"line": line, "text": text} for line, text in self.unrecognised],
            "more_unrecognised": self.more_unrecognised,
            "beside": [{"line": line, "text": text} for line, text in self.beside],
            "harmless": self.harmless,
            "conclusion": self.conclusion.to_json(),
        }

    def card(self) -> Card:
        headline, tone = self.conclusion.headline, self.conclusion.tone
        lines = [*self._other_errors(), *self.notes, *(each for each in self.not_read if each != headline)]
        if self.triton and (self.diagnoses or self.leads):
            lines.append(f"The advice is for Triton {self.triton.name}.")
        if not self.diagnoses:
            leads = [lead.card(number) for number, lead in enumerate(self.leads, 1)]
            to_try = _WHAT_TO_TRY if self.unrecognised or not leads else ()
            return _Stack(headline, tone, [*lines, *self.harmless, *to_try], cards=leads)
        folded = {
            "Error lines beside these": [f"Line {line:,}: {text}" for line, text in self.beside],
            "Lines that a healthy server logs too": self.harmless,
        }
        details = [(title, "\n".join(said)) for title, said in folded.items() if said]
        cards = list(map(_shared_card, _alike(self.diagnoses)))
        if len(self.diagnoses) == 1:
            return replace(cards[0], lines=[*cards[0].lines, *lines], details=[*cards[0].details, *details])
        counted = f"{len(self.diagnoses)} distinct errors, first things first."
        return _Stack(headline, tone, [counted, *lines], details=details, cards=cards)

    def _other_errors(self) -> list[str]:
        """Of too many, the last are shown too, since what stopped a server comes last."""
        half = _MOST_UNRECOGNISED // 2
        shown = sorted({*self.unrecognised[:half], *self.unrecognised[-half:]})
        lines = [f"Not recognised, line {line:,}: {text}" for line, text in shown]
        if more := len(self.unrecognised) - len(shown) + self.more_unrecognised:
            lines.append(f"And {more:,} more that are not recognised; --json lists {len(self.unrecognised)}.")
        if self.beside:
            numbers = ", ".join(f"{line:,}" for line, _ in self.beside[:_MOST_UNRECOGNISED])
            rest = " and more" * (len(self.beside) > _MOST_UNRECOGNISED)
            lines.append(f"Taken for more words about the same: line {numbers}{rest}.")
        return lines


def _alike(diagnoses: list[Diagnosis]) -> list[list[Diagnosis]]:
    """Those whose cause and advice differ only in the name of their model."""
    groups: dict[tuple[str, str], list[Diagnosis]] = {}
    for each in diagnoses:
        said = " ".join([each.summary, each.steps, *each.remarks])
        if each.model:
            said = re.sub(rf"(?<![\w-]){re.escape(each.model)}(?=_0|[^\w-]|$)", "", said)
        groups.setdefault((each.code, said), []).append(each)
    return list(groups.values())


def _shared_card(alike: list[Diagnosis]) -> Card:
    first, *others = alike
    card = first.card()
    lines = [" ".join([f"The same for {each._where or 'another'}.", *each.in_repository]) for each in others]
    if len(others) > _MOST_ALIKE:
        names = ", ".join(f"'{each.model}'" for each in others[_MOST_ALIKE:] if each.model)
        lines[_MOST_ALIKE:] = [f"And for {len(others) - _MOST_ALIKE} more: {names}"]
    return replace(card, lines=[*card.lines, *lines])


def _to_read(notebooks: Sequence[str]) -> str:
    return f"Read {', '.join(f'{each}.ipynb' for each in notebooks)} (run: triton-casebook lab)."


@dataclass(frozen=True, repr=False)
class _Stack(Card):
    """A card that ends in links to notebooks, with further cards under it."""

    cards: Sequence[Card] = ()
    notebooks: Sequence[str] = ()

    def _repr_html_(self) -> str:
        links = ", ".join(f'<a href="{escape(each)}.ipynb">{escape(each)}</a>' for each in self.notebooks)
        to_read = f'<div style="margin-top:5px">Read {links}.</div>' if links else ""
        own = super()._repr_html_().removesuffix("</div>") + to_read + "</div>"
        return own + "".join(
            f'<div style="margin:8px 0 0 14px">{card._repr_html_()}</div>' for card in self.cards
        )

    def __repr__(self) -> str:
        own = super().__repr__() + (f"\n  {_to_read(self.notebooks)}" if self.notebooks else "")
        return "\n\n".join([own, *(indent(repr(card), "  ") for card in self.cards)])
