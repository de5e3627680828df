"""Read a log once, and keep a bounded account of it: each distinct error, the release, the unknown lines."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from triton_casebook.errors import CasebookError
from triton_casebook.explain.catalogue import ENTRIES
from triton_casebook.explain.context import Frame, Owner, frame_of, owner_of
from triton_casebook.explain.entry import BROAD, CAUSE, NOISE, Entry
from triton_casebook.explain.near import Values, around
from triton_casebook.explain.paste import restored
from triton_casebook.explain.resemblance import resembled
from triton_casebook.explain.scan import Scanner
from triton_casebook.explain.source import EndsEarly, Source, text_blocks
from triton_casebook.explain.system_reasons import Reason, reason_beside
from triton_casebook.versions import Version, parse_version
from triton_casebook.wording import ExactWording, Hit, Wording

MOST_DIAGNOSES = 100
MOST_SIZES = 20
MOST_UNKNOWN = 20
_NOBODY = Owner("", False, "")
_SHORT_TEXT = 2000
_ONE_MESSAGE = 1500  # characters; matches further apart on one line are separate messages
_NOISE_REACH = 250  # a harmless line may quote an error's words, this far from its own

# Python's RpcError and a proxy's error page each say one error several times.
_ECHO = re.compile(r"debug_error_string|debugexception|caused by:|<h1>|response: |<title>")
_ECHO_LINES = 4
_NEXT_RECORD = re.compile(r"[IWE]\d{4} \d\d:\d\d|error: creating server")
_WARNING = re.compile(r"\bw\d{4} \d\d:|\[warning\]")
# A traceback's line of code, or its heading.
_SAYS_NOTHING = re.compile(
    r"\A\s*(?:-+>\s*)?(?:\d+\s+)?(?:raise|except|if|elif|return|def|from|import) (?!.*(?:error|exception): )"
    r"|traceback \(most recent call last\):\s*\Z"
)
# Python's RpcError opens with these two lines, and has its message on the third.
_RPC_HEADING = re.compile(r"of RPC that terminated with:$|^status = StatusCode\.\w+$")

_RELEASE_STATED = [  # the most reliable first
    Wording(r"server_version\s{0,200}\| {value}"),
    Wording("triton server version:? {value}"),
    Wording(r"tritonserver:{value}"),
]
_LOADED = Wording("successfully loaded '{model}'")
_SERVING = Wording("started (?:grpcinference|http)service at")
_LOGGED_ERRORS = [ExactWording(r"E(?:\d{4} \d\d:\d\d|(?<=Z E) \d)"), Wording(r"\| unavailable: ")]
_LIKELY_ERRORS = [
    Wording(r"error(?:\]|'[:=]|(?<![\w-]{6})(?= ))"),
    Wording(r"exception(?:\]|:)"),
    Wording(r"failed(?<![\w-]{7})(?: to|:)"),
    Wording("object has no attribute"),
    Wording(r"statuscode\.(?!ok)"),
    Wording("unavailable: "),
    Wording("poll failed for"),
    Wording("load failed for"),
    Wording(r"fatal(?<![\w-]{6})\b"),
]


class Match(NamedTuple):
    entry: Entry
    hit: Hit
    values: Values


class UnknownLine(NamedTuple):
    line: int
    text: str
    model: str
    is_logged_as_error: bool


@dataclass(eq=False)
class Tally:
    """One distinct error. ``values`` and ``example`` are those of its first appearance."""

    entry: Entry
    values: Values
    owner: Owner
    first_line: int
    example: str
    frame: Frame | None
    count: int = 0
    last_line: int = 0
    sizes: Counter[int] = field(default_factory=Counter)
    blocks: list[str] = field(default_factory=list)
    """The ensembles that did not load because of it."""
    system_reason: Reason | None = None
    crash_line: int = 0
    """Where the server crashed after it, if the crash is not reported by itself."""
    resembles: str = ""
    """The words that it shares with the entry's example, where no pattern matched."""

    @property
    def setting(self) -> str:
        return str(self.values.get("setting", self.entry.setting))

    def add(self, line: int, size: int | None) -> None:
        self.count += 1
        self.last_line = line
        if size is not None:
            self.sizes[size] += 1
            if len(self.sizes) > MOST_SIZES:  # keep both ends of the range
                del self.sizes[min(sorted(self.sizes)[1:-1], key=self.sizes.__getitem__)]


@cache
def _scanner() -> tuple[Scanner, dict[Wording, list[Entry]]]:
    entries: dict[Wording, list[Entry]] = {}
    for _, entry in sorted(ENTRIES.items()):  # so that the order of the files decides nothing
        for wording in entry.wordings:
            entries.setdefault(wording, []).append(entry)
    return Scanner([*entries, *_RELEASE_STATED, _LOADED, _SERVING, *_LOGGED_ERRORS, *_LIKELY_ERRORS]), entries


class Account:
    def __init__(self, source: Source) -> None:
        self.tallies: dict[tuple[object, ...], Tally] = {}
        self.unknown: dict[str, UnknownLine] = {}
        self.left_out = 0
        self.ends_early = False
        self.carried_on = False
        """Whether the server loaded a model or opened its ports."""
        self.loaded_on: dict[str, int] = {}
        """The line on which a model that had failed did load."""
        self._releases: dict[Wording, Version] = {}
        self._start = ""
        self._counted: dict[Wording, Hit] = {}
        for message in _messages(_scanner()[0].scan(self._blocks(source))):
            self._take(message)
        if not (self.tallies or self.carried_on) and len(self._start) <= _SHORT_TEXT:
            self._guess()

    @property
    def release(self) -> Version | None:
        return next((self._releases[each] for each in _RELEASE_STATED if each in self._releases), None)

    def _blocks(self, source: Source) -> Iterator[str]:
        try:
            for block in restored(text_blocks(source)):
                self._start += block[: _SHORT_TEXT + 1 - len(self._start)]
                yield block
        except EndsEarly:
            self.ends_early = True

    def _guess(self) -> None:
        if found := resembled(self._start):
            entry, words = found
            example = " ".join(self._start.split())[:300]
            guess = Tally(entry, {}, _NOBODY, 1, example, None, count=1, resembles=words)
            self.tallies[entry,] = guess

    def _take(self, message: list[Hit]) -> None:
        entries = _scanner()[1]
        matches = []
        for hit in message:
            if hit.wording not in entries:
                self._note(hit)
            for entry in entries.get(hit.wording, ()):
                if (values := entry.values(hit)) is not None:
                    matches.append(Match(entry, hit, values))
        for match in _most_telling(matches):
            if not _is_echo(match.hit, self._counted.get(match.hit.wording)):
                self._counted[match.hit.wording] = match.hit
                self._count(match)
        if matches:
            self._drop_rpc_heading(matches[0].hit.line)
        else:
            self._keep_unknown(message)

    def _drop_rpc_heading(self, known_line: int) -> None:
        for key, unknown in list(self.unknown.items()):
            if known_line - unknown.line <= 2 and _RPC_HEADING.search(unknown.text):
                del self.unknown[key]

    def _note(self, hit: Hit) -> None:
        wording = hit.wording
        if wording in _RELEASE_STATED:
            with contextlib.suppress(CasebookError):
                self._releases[wording] = parse_version(hit.fields["value"].rstrip(".)"))
        elif wording in (_LOADED, _SERVING):
            self.carried_on = True
            model = hit.fields.get("model")
            if model and any(each.owner.model == model for each in self.tallies.values()):
                self.loaded_on[model] = hit.line

    def _count(self, match: Match) -> None:
        entry, hit, values = match
        owner = _NOBODY if entry.role == NOISE else owner_of(hit, values)
        if entry.family == "deadlock" and "model" not in hit.fields and owner.ensemble:
            owner = owner._replace(model=owner.ensemble)
        key = (entry, owner.model, *(values.get(name) for name in entry.distinct))
        if key not in self.tallies:
            if len(self.tallies) >= MOST_DIAGNOSES and self._is_full_of(entry):
                self.left_out += 1
                return
            frame = frame_of(hit)
            if frame and not owner.model:
                owner = owner._replace(model=frame.model)
            self.tallies[key] = Tally(
                entry, values, owner, hit.line, hit.quote(), frame, system_reason=reason_beside(hit)
            )
        size = values.get("actual") if entry.family == "size" else None
        self.tallies[key].add(hit.line, None if size is None else int(size))

    def _is_full_of(self, entry: Entry) -> bool:
        """A flood of one error must not hide the first of another."""
        return any(tally.entry is entry for tally in self.tallies.values())

    def _keep_unknown(self, message: list[Hit]) -> None:
        logged = [hit for hit in message if hit.wording in _LOGGED_ERRORS]
        likely = [hit for hit in message if hit.wording in _LIKELY_ERRORS and _may_be_an_error(hit)]
        kept = sum(line.is_logged_as_error == bool(logged) for line in self.unknown.values())
        if (logged or likely) and kept < MOST_UNKNOWN:
            hit = (logged or likely)[0]
            text = hit.quote(most_after=300)
            owner = owner_of(replace(hit, words=hit.words + hit.after.partition("\n")[0], after=""), {})
            line = UnknownLine(hit.line, text, owner.model if owner.is_loading else "", bool(logged))
            self.unknown.setdefault(re.sub(r"\d+", "", text), line)


def _messages(hits: Iterable[Hit]) -> Iterator[list[Hit]]:
    """The matches, grouped by the message that holds them."""
    message: list[Hit] = []
    for hit in hits:
        if message and (hit.line != message[0].line or hit.offset - message[0].offset > _ONE_MESSAGE):
            yield message
            message = []
        message.append(hit)
    if message:
        yield message


def _most_telling(matches: list[Match]) -> list[Match]:
    """An error is wrapped in broader ones on its way out, so the innermost says most."""
    if len(matches) == 1 and matches[0].entry.role != BROAD:
        return matches
    replaced = {code for match in matches for code in match.entry.replaces}
    matches = [match for match in matches if match.entry.code not in replaced]
    noise = [match for match in matches if match.entry.role == NOISE]
    kept: list[Match] = []
    for match in sorted(matches, key=lambda each: -len(each.hit.words)):
        if match.entry.role == BROAD and _is_warning(match.hit):
            continue
        if match.entry.role != NOISE and any(_is_quoted_by(each.hit, match.hit) for each in noise):
            continue
        twin = next((each for each in kept if _says_the_same(each, match)), None)
        if twin is None:
            kept.append(match)
        elif twin.entry is match.entry:
            twin.values.update(
                {name: value for name, value in match.values.items() if not twin.values.get(name)}
            )
    kept.sort(key=lambda each: each.hit.offset)
    broad = [match for match in kept if match.entry.role == BROAD]
    has_cause = any(match.entry.role == CAUSE for match in kept)
    innermost = None if has_cause or not broad else broad[-1].entry
    return [match for match in kept if match.entry.role != BROAD or match.entry is innermost]


def _is_quoted_by(harmless: Hit, error: Hit) -> bool:
    """An error that merely shares a line with a harmless record is still an error."""
    first, second = sorted([harmless, error], key=lambda hit: hit.offset)
    distance = second.offset - first.offset
    between = (first.words + first.after)[1 : distance + len(second.words)]
    return distance < _NOISE_REACH and not _NEXT_RECORD.search(between)


def _says_the_same(one: Match, other: Match) -> bool:
    if one.entry is other.entry and (one.hit.wording is not other.hit.wording or not one.values):
        return True
    first, second = sorted([one.hit, other.hit], key=lambda hit: hit.offset)
    return one.entry.role == other.entry.role == CAUSE and second.offset < first.offset + len(first.words)


def _is_warning(hit: Hit) -> bool:
    return bool(_WARNING.search(hit.lead[:100]))


def _may_be_an_error(hit: Hit) -> bool:
    return not (_is_warning(hit) or _SAYS_NOTHING.search(around(hit)))


def _is_echo(hit: Hit, counted: Hit | None) -> bool:
    if counted is None or hit.line - counted.line > _ECHO_LINES or hit.fields != counted.fields:
        return False
    marker = _ECHO.search(hit.lead)
    # Two records that each sit on one line are two errors, although each holds the marker.
    return bool(marker and (hit.line == counted.line or marker[0] not in counted.lead + counted.trail))
