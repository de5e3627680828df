"""The history of a comparison: a row for each answer, with digests and distances in place of its values.

An input's *reference* is its commonest answer alone. Each output adds the columns ``measure:OUTPUT``:

- ``distance``: from the reference of the input that was sent. See ``values.distance``.
- ``nearest``, ``gap``: the other input whose reference is closest, and the distance from that.
- ``lender``: for a stream, the input in whose reference its foreign responses are found.
- ``reordered``: for a stream, it has its reference's responses, in another order.
- ``longer``: it has more values than alone, and they are not filling.
- ``flaw``: see ``Value.flaw``.
- ``pull``, ``pull_of_change``: see ``_after_others``.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.answers.asking import Reply, Response
from triton_casebook.answers.values import Value, change, distance, pull, without_padding
from triton_casebook.load.messages import digest_of, joined_digest
from triton_casebook.load.recorder import ANSWERED, Row, table

ALONE, AGAIN, AFTERWARDS, AFTER_ANOTHER = "alone", "alone again", "alone afterwards", "after another"
TOGETHER, ONE_BATCH, BATCHES = "together", "one batch", "batches together"
BEFORE = (1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 0, 1, 0)
"""Which of two inputs goes before, each time. It has no period, so no counter can follow it."""
_SETTLING = 2
_SAMPLED = 2048  # values of a large output, in the search for the nearest reference


@dataclass(frozen=True, eq=False)
class Answer:
    """What came back for one input. ``labels`` say how it was sent: with ``rows`` in all, as row ``row``."""

    labels: Row
    reply: Reply

    @property
    def input(self) -> int:
        return int(self.labels["input"])

    @property
    def is_alone(self) -> bool:
        return bool(self.labels["in_flight"] == self.labels["rows"] == 1)


class Measures:
    """``kind`` is the asker's. What has been measured is remembered, since most answers recur."""

    def __init__(self, outputs: Sequence[str], kind: str, is_batched: bool) -> None:
        self._outputs, self._kind, self._is_batched = outputs, kind, is_batched
        self._values = functools.cache(self._read)
        self._same: dict[object, Value] = {}
        self._distance = functools.cache(distance)

    def values(self, answer: Answer) -> dict[str, Value]:
        """Without the outputs of which this input's row cannot be found."""
        return self._values(tuple(answer.reply.responses), answer.labels["row"], answer.labels["rows"])[0]

    def digest(self, answer: Answer) -> str:
        return self._values(tuple(answer.reply.responses), answer.labels["row"], answer.labels["rows"])[1]

    def _read(self, responses: Sequence[Response], row: int, rows: int) -> tuple[dict[str, Value], str]:
        values = {}
        for name in self._outputs:
            pieces = [each.outputs[name] for each in responses if name in each.outputs]
            if self._kind == "unary" and self._is_batched and pieces:
                if pieces[0].shape[:1] == (rows,):
                    pieces = [pieces[0][row : row + 1].reshape(pieces[0].shape[1:])]
                elif rows > 1:
                    continue
            value = Value(pieces, is_stream=self._kind != "unary")
            values[name] = self._same.setdefault((name, value.key), value)
        if self._kind != "unary":
            return values, joined_digest(each.digest for each in responses)
        return values, digest_of({name: value.whole for name, value in values.items()})

    def rows(self, answers: Sequence[Answer]) -> pd.DataFrame:
        """The history, with nothing compared."""
        return table(map(self._row, answers), "request", "sent_s", "done_s")

    def _row(self, answer: Answer) -> Row:
        reply = answer.reply
        row = {**answer.labels, "sent_s": reply.sent_s, "done_s": reply.done_s}
        if self._kind == "streams":
            row["responses"] = len(reply.responses)
        if self._kind == "sequences":
            row["digests"] = " ".join(each.digest for each in reply.responses)
        row["returned"] = "\n".join(dict.fromkeys(each.returned for each in reply.responses))
        row["digest"] = self.digest(answer) if reply.status == ANSWERED else ""
        return row | {"status": reply.status, "detail": reply.detail}

    def history(self, answers: Sequence[Answer]) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
        """The history, and facts of each output: its ``size`` in a response, and how far ``apart`` the
        references of each input and its nearest and farthest other are."""
        columns: dict[str, Any] = {}
        facts = {}
        for name in self._outputs:
            found = {
                index: (each, value)
                for index, each in enumerate(answers)
                if each.reply.status == ANSWERED and (value := self.values(each).get(name))
            }
            output = _Output(list(found.values()), self._distance)
            measured = pd.DataFrame(output.measures(), list(found)).reindex(range(len(answers)))
            columns |= {f"{measure}:{name}": measured[measure] for measure in measured}
            facts[name] = output.facts()
        texts = {
            name: column.fillna("").astype(str) for name, column in columns.items() if name[:5] == "flaw:"
        }
        return pd.concat([self.rows(answers), pd.DataFrame(columns | texts)], axis="columns"), facts


class _Output:
    def __init__(self, answers: Sequence[tuple[Answer, Value]], measure: Any) -> None:
        self._answers, self._measure = answers, measure
        alone: dict[int, list[Value]] = {}
        for answer, value in answers:
            if answer.is_alone:
                alone.setdefault(answer.input, []).append(value)
        self._references = {number: Counter(each).most_common(1)[0][0] for number, each in alone.items()}
        floats = [each.numbers.ravel()[:_SAMPLED] for each in self._references.values() if each.is_float]
        sizes = np.abs(np.concatenate([np.empty(0), *floats]))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        self._typical = float(np.median(sizes)) if sizes.size else 0.0
        self._compared = functools.cache(self._compare)

    def facts(self) -> dict[str, Any]:
        references = self._references
        apart = {
            number: [self._apart(value, other) for key, other in references.items() if key != number] or [0.0]
            for number, value in references.items()
        }
        return {
            "size": max((piece.size for each in references.values() for piece in each.pieces), default=0),
            "apart": [[number, min(each), max(each)] for number, each in apart.items()],
        }

    def measures(self) -> list[Row]:
        rows = [
            {"flaw": value.flaw, **self._compared(each.input, value, each.is_alone)}
            for each, value in self._answers
        ]
        for place, likenesses in self._after_others().items():
            rows[place] |= likenesses
        return rows

    def _apart(self, value: Value, reference: Value) -> float:
        return float(self._measure(value, reference, self._typical, _SAMPLED))

    def _compare(self, number: int, value: Value, is_alone: bool) -> Row:
        own = self._references.get(number)
        if own is None:
            return {"distance": math.nan}
        trimmed, is_filling = (value, True) if is_alone else without_padding(value, own, self._typical)
        row: Row = {"distance": distance(trimmed, own, self._typical)}
        if not is_filling:
            row["longer"] = 1.0
        others = {key: each for key, each in self._references.items() if key != number}
        if row["distance"] > 1e-5 and others:
            gaps = {key: self._gap(value, each) for key, each in others.items()}
            nearest = min(gaps, key=lambda key: (gaps[key], others[key].whole.shape != value.whole.shape))
            row |= {"nearest": nearest, "gap": gaps[nearest]}
        if row["distance"] and value.is_stream:
            row |= (
                {"reordered": 1.0} if sorted(value.keys) == sorted(own.keys) else _lender(value, own, others)
            )
        return row

    def _gap(self, value: Value, reference: Value) -> float:
        trimmed, is_filling = without_padding(value, reference, self._typical)
        return self._apart(trimmed if is_filling else value, reference)

    def _after_others(self) -> dict[int, Row]:
        """One input was sent again and again, each time after one of two others.

        The last two times followed different ones, and make a scale. A ``pull`` is where another time lies
        on it. ``pull_of_change`` is the same of the change since the time before, for a running total.
        """
        repeats = [
            (place, value) for place, (answer, value) in enumerate(self._answers) if "after" in answer.labels
        ]
        seen = {
            place: (value, change(before, value))
            for (_, before), (place, value) in itertools.pairwise(repeats)
        }
        if len(seen) < len(BEFORE):
            return {}
        *places, one, other = list(seen)[_SETTLING:]
        return {
            place: dict(
                zip(("pull", "pull_of_change"), map(pull, seen[place], seen[one], seen[other]), strict=True)
            )
            for place in places
        }


def _lender(value: Value, own: Value, others: Mapping[int, Value]) -> Row:
    """Only if every foreign response is found among those of other inputs."""
    foreign = {(place, key) for place, key in enumerate(value.keys)} - set(enumerate(own.keys))
    strange = {key for _, key in foreign} - set(own.keys)
    if not strange or not strange <= {key for each in others.values() for key in each.keys}:
        return {}

    def share(number: int) -> int:
        keys = others[number].keys
        return len(strange & set(keys)) + len(foreign & set(enumerate(keys)))

    return {"lender": max(others, key=share)}
