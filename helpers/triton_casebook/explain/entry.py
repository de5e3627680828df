"""One record of the catalogue: how an error is worded, what it means and what to do."""

import importlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property, partial
from typing import Any, Literal, NamedTuple

from triton_casebook.explain.near import Values, around, by_words, preceded_by
from triton_casebook.explain.releases import holds, release_range, resolved
from triton_casebook.explain.results import Candidate
from triton_casebook.sizes.refusals import WORDINGS
from triton_casebook.versions import Version
from triton_casebook.wording import LONGEST_REST, NAME_FIELDS, Hit, Wording

EVERYDAY = "09_everyday_errors"
_HEDGE = re.compile(r"\b(?:most likely|most often|probably|usually|perhaps)\b", re.IGNORECASE)
_QUOTED_END = 150  # characters


class Role(IntEnum):
    """What a message is worth. Each gives way to those above it."""

    CAUSE = 0
    BROAD = 1
    """It names only the kind of trouble, such as "onnx runtime error"."""
    CONSEQUENCE = 2
    """It follows from another error, such as "failed to load all models"."""
    NOISE = 3
    """A healthy server may log it."""


CAUSE, BROAD, CONSEQUENCE, NOISE = Role


class Cause(NamedTuple):
    """One of several causes that give the same text, and the test that tells it from the others."""

    name: str
    meaning: str
    test: str
    change: str
    releases: str = ""
    """A key of ``KNOWN_FAULTS`` or ``RELEASE_CHANGES``. The cause is left out for other releases."""
    notebook: str = ""
    rules: Sequence[str] = ()
    """The findings of ``check`` that make it possible. With none of them in a repository, it is ruled out."""


class Advice(NamedTuple):
    summary: str
    candidates: list[Candidate]
    certain: bool
    remarks: list[str]


@dataclass(eq=False, kw_only=True)
class Entry:
    """An ``[[entry]]`` of the catalogue. Its texts are templates: see ``filled``."""

    code: str
    topic: str
    area: str
    kind: str
    """That of its area, in ``catalogue/index.toml``."""
    role: Role = CAUSE
    family: str = "other"

    says: Sequence[str] = ()
    """Patterns, in the dialect of ``wording``."""
    wordings_of: str = ""
    """In place of ``says``: a key of ``sizes.refusals.WORDINGS``, which the size cases go by too."""
    example: str
    checked: Sequence[str] = ()
    """Other messages that it was checked against. An answer is certain only for these and the example."""
    source: str
    """Where one of its wordings is: an address, a file of a package, or the test that provokes it."""
    live: bool = False
    """The tests provoke it on a real server, and check its reading."""

    means: str = ""
    fix: str = ""
    causes: Sequence[Cause] = ()
    """``[[entry.cause]]``, likeliest first: in place of ``fix``, where the text cannot tell them apart."""
    by_release: Mapping[str, str] = field(default_factory=dict)
    """Remarks that hold only in some releases, by key of ``KNOWN_FAULTS`` or ``RELEASE_CHANGES``."""
    setting: str = ""
    """The config field to point at. ``tensor.dims`` means ``dims`` of the tensor that the message names."""
    notebook: str = EVERYDAY

    rules: Sequence[str] = ()
    """The findings of ``check`` that may lie behind it, in a model that did load."""
    replaces: Sequence[str] = ()
    """The codes of entries that match the same message, and say less about it."""
    wraps: bool = False
    """It passes on another error, as a crash does, so even a broad one beside it says more."""
    last_resort: bool = False
    """Any other broad entry of its area says more."""
    consequence_of: Literal["anything", "load", "worker"] = "anything"
    """``load``: only of what can keep a model from loading. ``worker``: also of a nameless error above."""
    harmless_at_start: str = ""
    """What it means if it is about no model, and the server then opens its ports."""
    distinct: Sequence[str] = ("name", "other", "path")
    """Messages that agree in their model and in these values are repeats of one error."""

    only_near: str = ""
    unless_near: str = ""
    """The words mean this error only with, or only without, this regular expression near them."""
    when: Sequence[Values] = ()
    """``[[entry.when]]``: the first whose ``near`` is near gives its other keys as values.

    The value ``first`` names the cause that the text points to, and ``only`` lists those that it leaves.
    ``unsure`` says that this wording does not prove the cause, and ``setting`` overrides the entry's.
    ``cured`` says which model a ``<<cure>>`` is for: see ``releases``.
    """
    lines: int = 0
    """Near is on the message's line, or so many lines from it."""
    preceded_by: str = ""
    """A regular expression whose named groups are values that come before the telling words."""
    reader: str = ""
    """A function in ``readers/``. It gives a hit's values, or ``None`` if it is another error."""
    adviser: str = ""
    """A function in ``readers/``, for the few entries whose ``Advice`` cannot be written as templates."""

    @cached_property
    def wordings(self) -> list[Wording]:
        return WORDINGS[self.wordings_of] if self.wordings_of else [Wording(each) for each in self.says]

    @property
    def evidence(self) -> str:
        if self.live:
            return "live"
        return (
            "source"
            if re.match(r"https://github.com/triton-inference-server/\w+/blob/", self.source)
            else "report"
        )

    def values(self, hit: Hit) -> Values | None:
        more = self._read(hit)
        if more is None or more.get("code", self.code) != self.code:  # entries may share a reader
            return None
        whole = {name: text for name, text in hit.fields.items() if not _is_cut_off(name, text, hit)}
        if "rest" in whole:
            whole["rest"] = _with_its_end(whole["rest"], hit)
        return {name: _bare(name, text) for name, text in whole.items()} | more

    def _read(self, hit: Hit) -> Values | None:
        if self.only_near and not re.search(self.only_near, around(hit, self.lines)):
            return None
        if self.unless_near and re.search(self.unless_near, around(hit, self.lines)):
            return None
        values = _function(self.reader)(hit) if self.reader else {}
        if values is not None and self.preceded_by:
            values = preceded_by(self.preceded_by)(hit) | values
        if values is not None and self.when:
            values = by_words({each["near"]: each for each in self.when}, self.lines)(hit) | values
        return values

    def advice(self, values: Values, release: Version | None) -> Advice:
        advise = _function(self.adviser) if self.adviser else Entry._from_templates
        advice = advise(self, values, release)
        remarks = [
            filled(text, values) if release else f"In {release_range(key)}: {filled(text, values)}"
            for key, text in self.by_release.items()
            if holds(key, release)
        ]
        said = partial(resolved, release=release, model=values.get("cured", "that model"))
        candidates = [
            replace(each, meaning=said(each.meaning), test=said(each.test), change=said(each.change))
            for each in advice.candidates
        ]
        remarks = [*advice.remarks, *map(_sentence, remarks)]
        return Advice(said(advice.summary), candidates, advice.certain, list(map(said, remarks)))

    def _from_templates(self, values: Values, release: Version | None) -> Advice:
        summary = _sentence(filled(self.means, values))
        if not self.causes:
            only = Candidate(self.code, summary, "", filled(self.fix, values), self.notebook)
            is_proved = self.role == CAUSE and not values.get("unsure") and not _HEDGE.search(summary)
            return Advice(summary, [only], is_proved or self.family != "other", [])
        candidates = [
            Candidate(
                cause.name,
                filled(cause.meaning, values)
                + (f" ({release_range(cause.releases)})" * bool(cause.releases)),
                filled(cause.test, values),
                filled(cause.change, values),
                cause.notebook or self.notebook,
            )
            for cause in _likeliest_first(self.causes, values, release)
        ]
        return Advice(summary, candidates, self.family != "other", [])


@cache
def _function(name: str) -> Any:
    module, _, function = name.partition(".")
    return getattr(importlib.import_module(f"triton_casebook.explain.readers.{module}"), function)


def _likeliest_first(causes: Sequence[Cause], values: Values, release: Version | None) -> list[Cause]:
    possible = [cause for cause in causes if holds(cause.releases, release)]
    pointed_to = [cause for cause in possible if cause.name in values.get("only", ())]
    return sorted(pointed_to or possible, key=lambda cause: cause.name != values.get("first"))


def filled(template: str, values: Values) -> str:
    """``{name}`` is that value, and ``{name|an input}`` says what stands in when the text lacks it.

    ``{model}`` gives "model 'x'" or "the model", and ``{ensemble}`` likewise. Other names are quoted.
    """

    def value(found: re.Match[str]) -> str:
        space, key, fallback = found[1], found[2], found[3]
        if key in ("model", "ensemble"):
            return space + (f"{key} '{values['model']}'" if values.get("model") else fallback or f"the {key}")
        if values.get(key) in (None, ""):
            return space + fallback if fallback else ""
        return space + (f"'{values[key]}'" if key in NAME_FIELDS else str(values[key]))

    return re.sub(r"( ?)\{([a-z]+)(?:\|([^{}]*))?\}", value, template).strip()


def _is_cut_off(name: str, text: str, hit: Hit) -> bool:
    """Half of a name would send the reader to a model or tensor that does not exist."""
    ends_the_text = name in NAME_FIELDS and not hit.after.strip() and hit.words.endswith(text)
    return ends_the_text and (name == "instance" or hit.words.endswith(f"'{text}"))


def _with_its_end(rest: str, hit: Hit) -> str:
    """A pattern takes only the start of a long message, and the innermost reason comes last."""
    if len(rest) < LONGEST_REST or not hit.words.endswith(rest):
        return rest
    message = re.split(r"\n|\\n|\|| At: ", rest + hit.after, maxsplit=1)[0]
    if len(message) <= 2 * _QUOTED_END:
        return message
    return f"{message[:_QUOTED_END]} … {message[-_QUOTED_END:]}"


def _bare(name: str, text: str) -> str:
    """A value without the punctuation of the sentence around it."""
    if name == "rest":
        return " ".join(text.replace('\\"', '"').partition(" At: ")[0].split()).rstrip('."} ')
    if name in ("shape", "wanted"):
        return re.sub(r"\s", "", text)
    return text.rstrip(".:;") if "(" in text else text.rstrip(".:;)")


def _sentence(text: str) -> str:
    """With a capital, unless it opens with a name that has its own spelling."""
    first_word = text.partition(" ")[0]
    return text[0].upper() + text[1:] if first_word.isalpha() and first_word.islower() else text
