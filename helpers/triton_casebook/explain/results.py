"""What ``explain`` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from textwrap import indent
from typing import Any, NamedTuple

from triton_casebook.view.cards import Card, ShownAsCard


class Reading(NamedTuple):
    """What one message says. Messages that differ only in ``actual`` are repeats of one error."""

    code: str
    hops: tuple[str, ...] = ()
    certain: bool = True
    limit: int | None = None
    actual: int | None = None
    speaker: str = ""  # the gRPC library or proxy that words it so
    model: str = ""
    name: str = ""  # the tensor or step that the message mentions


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

    @property
    def hops(self) -> list[str]:
        """Who may have enforced the limit, likeliest first. An ensemble's error has none."""
        return [candidate.name for candidate in self.candidates] if self.family == "size" else []

    @property
    def advice(self) -> str:
        lines, cards = self._advice()
        return "\n".join([*lines, *(line for card in cards for line in (card.headline, *card.lines))])

    def _advice(self) -> tuple[list[str], list[Card]]:
        """Lines, then a card for each candidate where the summary does not already name the only one."""
        first = self.candidates[0]
        notebooks = dict.fromkeys(f"{candidate.notebook}.ipynb" for candidate in self.candidates)
        reading = f"Read {', '.join(notebooks)} (run: triton-casebook lab)."
        lines = [*self.remarks, *(f"In your repository: {line}" for line in self.in_repository)]
        if len(self.candidates) == 1 and (self.family == "size" or first.name == "wiring"):
            if not self.certain or (first.name == "wiring" and not self.in_repository):
                lines.append(f"Test: {first.test}")
            return [*lines, f"Change: {first.change}", reading], []
        cards = [
            Card(f"{each.name}: {each.meaning}", lines=[f"Test: {each.test}", f"Change: {each.change}"])
            for each in self.candidates
        ]
        opening = "The text alone cannot tell these apart. Likeliest first:" if cards[1:] else "That leaves:"
        return [*lines, reading, opening], cards

    def to_json(self) -> dict[str, Any]:
        sizes = [{"bytes": size, "count": count} for size, count in self.sizes.items()]
        return asdict(self) | {"hops": self.hops, "advice": self.advice, "sizes": sizes}

    def card(self) -> Card:
        seen = f"Seen {self.count:,} times, first on line" if self.count > 1 else "Line"
        lines, cards = self._advice()
        lines.insert(0, f"{seen} {self.first_line:,}: {self.example}")
        return _Stack(self.summary, "fault" if self.certain else "unsure", lines, cards=cards)


@dataclass(frozen=True, repr=False)
class Explanation(ShownAsCard):
    """The diagnoses in order of first appearance, and ``notes`` on what got none."""

    diagnoses: list[Diagnosis]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        return {"diagnoses": [diagnosis.to_json() for diagnosis in self.diagnoses], "notes": self.notes}

    def card(self) -> Card:
        if not self.diagnoses:
            return Card("No size limit or ensemble fault is recognised in this text", "plain", self.notes)
        cards = [diagnosis.card() for diagnosis in self.diagnoses]
        if len(cards) == 1 and not self.notes:
            return cards[0]
        repeats = sum(diagnosis.count for diagnosis in self.diagnoses)
        return _Stack(f"Recognised: {len(cards)} distinct, {repeats:,} in all", lines=self.notes, cards=cards)


@dataclass(frozen=True, repr=False)
class _Stack(Card):
    """A card with further cards under it."""

    cards: Sequence[Card] = ()

    def _repr_html_(self) -> str:
        inner = (f'<div style="margin:8px 0 0 14px">{card._repr_html_()}</div>' for card in self.cards)
        return super()._repr_html_() + "".join(inner)

    def __repr__(self) -> str:
        return "\n\n".join([super().__repr__(), *(indent(repr(card), "  ") for card in self.cards)])
