"""Read a log once, and keep a bounded account of it: each distinct error, the release, the unknown lines."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from triton_casebook.errors import CasebookError
from triton_casebook.explain.catalogue import ENTRIES
from triton_casebook.explain.checked import unchecked_words
from triton_casebook.explain.context import Frame, Owner, frame_of, owner_of
from triton_casebook.explain.entry import BROAD, CAUSE, NOISE, Entry
from triton_casebook.explain.near import Values
from triton_casebook.explain.paste import restored
from triton_casebook.explain.repeats import Counted, Repeats
from triton_casebook.explain.scan import Scanner
from triton_casebook.explain.source import Source, text_blocks
from triton_casebook.explain.system_reasons import Reason, reason_beside
from triton_casebook.explain.unfinished import Requests, Unfinished
from triton_casebook.explain.unknown import (
    SIGNS_OF_AN_ERROR,
    Unknown,
    is_another_programs,
    is_only_quoted,
    is_warning,
)
from triton_casebook.versions import Version, parse_version
from triton_casebook.wording import Hit, Wording

MOST_DIAGNOSES = 100
MOST_SIZES = 20
SHORT_TEXT = 4000
_NOBODY = Owner("", False, "")
_ONE_MESSAGE = 1500  # characters; matches further apart on one line are separate messages
_NOISE_REACH = 250  # a harmless line may quote an error's words, this far from its own
_FLOOD = 50  # messages in a block

# Python's RpcError and a proxy's error page each say one error several times.
_ECHO = re.compile(r"debug_error_string|debugexception|caused by:|<h1>|response: |<title>")
_ECHO_LINES = 4
_NEXT_RECORD = re.compile(r"[IWE]\d{4} \d\d:\d\d|error: creating server")

_RELEASE_STATED = [  # the most reliable first
    Wording(r"server_version\s{0,200}\| {value}"),
    Wording("triton server version:? {value}"),
    Wording(r"tritonserver:{value}"),
]
_LOADED = Wording("successfully loaded '{model}'")
_SERVING = Wording("started (?:grpcinference|http)service at")
_EVENTS = {*_RELEASE_STATED, _LOADED, _SERVING}


class Match(NamedTuple):
    entry: Entry
    hit: Hit
    values: Values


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
    stands_alone: bool = False
    unchecked: str = ""
    """Words of its message that the entry was never checked against."""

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
    return Scanner([*entries, *_RELEASE_STATED, _LOADED, _SERVING, *SIGNS_OF_AN_ERROR]), entries


class Account:
    def __init__(self, source: Source) -> None:
        self.tallies: dict[tuple[object, ...], Tally] = {}
        self.left_out = 0
        self.unknown = Unknown()
        self.unread: list[CasebookError] = []
        self.quotes: list[int] = []
        """The first lines that only quote a known error."""
        self.requests = Requests()
        self.carried_on = False
        """Whether the server loaded a model or opened its ports."""
        self.served_on = 0
        """The line on which it last opened a port."""
        self.loaded_on: dict[str, int] = {}
        """The line on which a model that had failed did load."""
        self.start = ""
        """The text, if it is short; or else one character more than a short one."""
        self._releases: dict[Wording, Version] = {}
        self._counted: dict[Wording, Hit] = {}
        self._repeats = Repeats()
        self._lately = 0  # the messages since the last block

        for message in _messages(_scanner()[0].scan(self._blocks(source), self._sift)):
            self._read(message)
        if self.unread and not self.start.strip():
            raise self.unread[0]
        for unfinished in self.requests.never_ended():
            self._add(unfinished)

    @property
    def release(self) -> Version | None:
        return next((self._releases[each] for each in _RELEASE_STATED if each in self._releases), None)

    def _blocks(self, source: Source) -> Iterator[str]:
        for block in restored(text_blocks(source, self.unread)):
            self.start += block[: SHORT_TEXT + 1 - len(self.start)]
            yield block

    def _sift(self, block: str, first_line: int) -> str:
        self.requests.read(block, first_line)
        is_a_flood, self._lately = self._lately >= _FLOOD, 0
        if is_a_flood:
            block, self._lately = self._repeats.sifted(block, first_line)
        return block

    def _read(self, message: list[Hit]) -> None:
        counted = self._take(message)
        first = message[0]
        for add, size in counted:
            add(first.line, size)
        self._lately += 1
        if self._lately >= _FLOOD and not any("\n" in hit.words or hit.wording in _EVENTS for hit in message):
            line = first.before.rpartition("\n")[2] + first.words + first.after.partition("\n")[0]
            if len(line) < _ONE_MESSAGE:
                self._repeats.learn(line, counted)

    def _take(self, message: list[Hit]) -> list[Counted]:
        entries = _scanner()[1]
        matches = [
            Match(entry, hit, values)
            for hit in message
            for entry in entries.get(hit.wording, ())
            if (values := entry.values(hit)) is not None
        ]
        if is_only_quoted(message[0]):
            if matches and len(self.quotes) < MOST_DIAGNOSES:
                self.quotes.append(message[0].line)
            return []
        for hit in message:
            if hit.wording in _EVENTS:
                self._note(hit)
        if not matches:
            return [] if self.unknown.keep(message) else [Counted(self.unknown.leave_out)]
        self.unknown.drop_rpc_heading(message[0].line)
        counted = []
        for match in _most_telling(matches):
            if not _is_echo(match.hit, self._counted.get(match.hit.wording)):
                self._counted[match.hit.wording] = match.hit
                counted.append(self._count(match, is_another_programs(message)))
        return counted

    def _note(self, hit: Hit) -> None:
        if hit.wording in _RELEASE_STATED:
            with contextlib.suppress(CasebookError):
                self._releases[hit.wording] = parse_version(hit.fields["value"].rstrip(".)"))
            return
        self.carried_on = True
        if hit.wording is _SERVING:
            self.served_on = hit.line
        elif any(each.owner.model == hit.fields["model"] for each in self.tallies.values()):
            self.loaded_on[hit.fields["model"]] = hit.line

    def _count(self, match: Match, stands_alone: bool) -> Counted:
        entry, hit, values = match
        owner = _NOBODY if entry.role == NOISE else owner_of(hit, values)
        if entry.family == "deadlock" and "model" not in hit.fields and owner.ensemble:
            owner = owner._replace(model=owner.ensemble)
        key = (entry, owner.model, *(values.get(name) for name in entry.distinct))
        if key not in self.tallies:
            if len(self.tallies) >= MOST_DIAGNOSES and self._is_full_of(entry):
                return Counted(self._leave_out)
            frame = frame_of(hit)
            if frame and not owner.model:
                owner = owner._replace(model=frame.model)
            tally = self.tallies[key] = Tally(entry, values, owner, hit.line, hit.quote(), frame)
            tally.stands_alone = stands_alone
            tally.system_reason, tally.unchecked = reason_beside(hit), unchecked_words(entry, hit)
        size = values.get("actual") if entry.family == "size" else None
        return Counted(self.tallies[key].add, None if size is None else int(size))

    def _add(self, unfinished: Unfinished) -> None:
        code, line, text, values = unfinished
        if told := next((each for each in self.tallies.values() if code in each.entry.replaces), None):
            told.values["cured"] = values.get("cured")  # Triton's own message does not name the step
            return
        owner = Owner(values["model"], False, "")
        tally = Tally(ENTRIES[code], values, owner, line, " ".join(text.split()), None)
        self.tallies.setdefault((tally.entry, owner.model), tally).add(line, None)

    def _leave_out(self, line: int, size: int | None) -> None:
        self.left_out += 1

    def _is_full_of(self, entry: Entry) -> bool:
        """A flood of one error must not hide the first of another."""
        return any(tally.entry is entry for tally in self.tallies.values())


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
        if match.entry.role == BROAD and is_warning(match.hit):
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


def _is_echo(hit: Hit, counted: Hit | None) -> bool:
    if counted is None or hit.line - counted.line > _ECHO_LINES or hit.fields != counted.fields:
        return False
    marker = _ECHO.search(hit.lead)
    # Two records that each sit on one line are two errors, although each holds the marker.
    return bool(marker and (hit.line == counted.line or marker[0] not in counted.lead + counted.trail))
