"""Models that give wrong answers, each with a sound twin, and sound ones that are easily accused."""

import gzip
import json
import random
import time
import zlib

import numpy as np

from answer_harness import Kind, split, texts

CROSSED, MOVED, STATE = "crossed-answers", "answer-depends-on-company", "state-between-requests"
BREAKS = "output-breaks-config"
SEQUENCES = "sequence_batching { oldest { max_candidate_sequences: 4 } }"


def joined(requests, name="X"):
    return np.concatenate([each[name] for each in requests])


class SortsItsBatch(Kind):
    finds = CROSSED

    def batch(self, requests):
        x = joined(requests)
        return split(2 * (x[np.argsort(x[:, 0])] if self.faulty else x), requests)


class SplitsByRequest(Kind):
    """Right as long as each request has one row."""

    finds = CROSSED

    def batch(self, requests):
        y = joined(requests) + 1
        wrong = [{"Y": y[place : place + len(each["X"])]} for place, each in enumerate(requests)]
        return wrong if self.faulty else split(y, requests)


class SwapsSeldom(Kind):
    finds = CROSSED

    def batch(self, requests):
        answers = [{"Y": each["X"] * 3} for each in requests]
        if self.faulty and len(answers) > 1 and answers[0]["Y"].shape == answers[1]["Y"].shape:
            self.count += 1
            if self.count % 12 == 0:
                answers[:2] = answers[1], answers[0]
        return answers


class SwapsLabels(Kind):
    outputs, finds = {"Y": "INT32 1"}, MOVED

    def batch(self, requests):
        labels = (joined(requests)[:, :1] > joined(requests)[:, 1:2]).astype(np.int32)
        return split(labels[::-1] if self.faulty else labels, requests)


class SwapsNoisily(Kind):
    finds, can_be_judged = CROSSED, False

    def batch(self, requests):
        y = joined(requests) + self.random.normal(0, 0.002, joined(requests).shape).astype(np.float32)
        return split(y[::-1] if self.faulty else y, requests)


class SwapsIds(Kind):
    """Its table is small, and a larger index is an error."""

    inputs, finds = {"USER": "INT64 1"}, CROSSED

    def batch(self, requests):
        table = np.arange(20, dtype=np.float32).reshape(5, 4)
        y = table[joined(requests, "USER")[:, 0]]
        return split(np.roll(y, 1, 0) if self.faulty else y, requests)


class PadsTokens(Kind):
    inputs = {"input_ids": "INT64 -1 allow_ragged_batch", "attention_mask": "INT64 -1 allow_ragged_batch"}
    finds = MOVED

    def batch(self, requests):
        table = np.array([[1, 2, 0, 1], [0, 1, 3, 1]], np.float32)
        longest = max(each["input_ids"].shape[1] for each in requests)
        answers = []
        for each in requests:
            ids, mask = (
                np.pad(one, [(0, 0), (0, longest - one.shape[1])])
                for one in (each["input_ids"], each["attention_mask"])
            )
            weights = np.ones_like(mask) if self.faulty else mask
            y = (table[ids] * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)
            answers.append({"Y": y.astype(np.float32)})
        return answers


class FirstLanguageForAll(Kind):
    inputs, outputs = {"TEXT": "STRING 1", "LANGUAGE": "INT32 1"}, {"Y": "STRING 1"}
    finds = MOVED

    def batch(self, requests):
        languages = joined(requests, "LANGUAGE")[:, 0]
        marks = [(b"en", b"de", b"fr")[languages[0] if self.faulty else each] for each in languages]
        pairs = enumerate(joined(requests, "TEXT").flat)
        return split(texts(*([marks[place] + b": " + text] for place, text in pairs)), requests)


class Tokenises(Kind):
    """Its rows are padded to the longest in the batch, which is right."""

    inputs, outputs, finds = {"TEXT": "STRING 1"}, {"Y": "INT32 -1"}, CROSSED

    def batch(self, requests):
        rows = [
            [1 + zlib.crc32(word) % 999 for word in text.split()] for text in joined(requests, "TEXT").flat
        ]
        rows = sorted(rows, key=len) if self.faulty else rows
        longest = max(map(len, rows))
        return split(np.array([[0] * (longest - len(row)) + row for row in rows], np.int32), requests)


class HalfPrecision(Kind):
    inputs, outputs, finds = {"X": "FP16 16"}, {"Y": "FP16 16"}, MOVED

    def batch(self, requests):
        x = joined(requests)
        y = x * np.float16(len(x) + 0.3) / np.float16(len(x) + 0.3)
        return split(y / y.max() if self.faulty else y, requests)


class HalfInside(Kind):
    can_be_judged = False

    def batch(self, requests):
        x = joined(requests).astype(np.float16)
        return split((x * np.float16(len(x) + 0.3) / np.float16(len(x) + 0.3)).astype(np.float32), requests)


class ScoresAsJson(Kind):
    outputs, finds = {"Y": "STRING 1"}, CROSSED

    def batch(self, requests):
        x = joined(requests)
        y = x * np.float32(len(x) + 0.3) / np.float32(len(x) + 0.3)
        y = y[::-1] if self.faulty else y
        return split(texts(*([json.dumps({"scores": row.tolist()}).encode()] for row in y)), requests)


class Totals(Kind):
    rows, more, finds = 0, "", STATE

    def one(self, X):
        key = self.requests[0].request_id() if self.faulty else object()
        self.kept = {key: self.kept.get(key, 0) + X}
        return {"Y": self.kept[key]}


class TotalsInTwoInstances(Totals):
    instances = 2


class LearnsItsMean(Kind):
    """A normalisation that was left in training mode."""

    rows, more, finds = 0, "", STATE

    def one(self, X):
        if self.faulty:
            self.kept["mean"] = 0.9 * self.kept.get("mean", 0) + 0.1 * X
        return {"Y": X - self.kept.get("mean", 0)}


class SwapsSigns(Kind):
    outputs, finds = {"Y": "BOOL 1"}, MOVED

    def batch(self, requests):
        labels = joined(requests).sum(1, keepdims=True) > 0
        return split(labels[::-1] if self.faulty else labels, requests)


class ReusesItsBuffer(Kind):
    inputs, rows, more, finds = {"X": "FP32 -1"}, 0, "", STATE

    def one(self, X):
        buffer = self.kept.setdefault("buffer", np.zeros(16, np.float32))
        buffer[: len(X)] = X
        return {"Y": np.full(4, (buffer if self.faulty else X).sum(), np.float32)}


class FixedBatchKeepsOldRows(Kind):
    """It always computes eight rows, and takes a sum over those that it should have cleared."""

    finds = STATE

    def batch(self, requests):
        x, slots = joined(requests), self.kept.setdefault("slots", np.zeros((8, 4), np.float32))
        slots[: len(x)] = x
        return split(x + self.faulty * slots[len(x) :].sum(0), requests)


class KeepsAnOption(Kind):
    inputs, rows, more, finds = {"X": "FP32 4", "SCALE": "FP32 1 optional"}, 0, "", STATE

    def one(self, X, SCALE=None):
        if SCALE is not None or not self.faulty:
            self.kept["scale"] = 1 if SCALE is None else SCALE
        return {"Y": X * self.kept.get("scale", 1)}


class KeepsHistory(Kind):
    inputs, outputs, rows, more, finds = {"TEXT": "STRING 1"}, {"Y": "STRING 1"}, 0, "", STATE

    def one(self, TEXT):
        before, self.kept["last"] = self.kept.get("last", b""), TEXT[0]
        return {"Y": texts((before if self.faulty else b"") + TEXT[0].upper())}


class Samples(Kind):
    can_be_judged = False

    def one(self, X):
        return {"Y": X + self.random.normal(0, 0.3, X.shape).astype(np.float32)}


class SeldomSamples(Kind):
    outputs, can_be_judged = {"Y": "INT32 1"}, False

    def one(self, X):
        return {"Y": (X.argmax(1)[:, None] + (self.random.random((len(X), 1)) < 0.02)).astype(np.int32)}


class Counts(Kind):
    outputs, can_be_judged = {"Y": "FP32 4", "SERIAL": "INT64 1"}, False

    def one(self, X):
        self.count += 1
        return {"Y": X, "SERIAL": np.full((len(X), 1), self.count)}


class TellsTheTime(Kind):
    """It takes longer for some inputs, so the time follows the request before."""

    inputs, outputs, rows, more, can_be_judged = {"X": "FP32 -1"}, {"Y": "INT64 1"}, 0, "", False

    def one(self, X):
        time.sleep(len(X) / 4000)
        return {"Y": np.array([int(time.time() * 1000)])}


class TellsItsBatch(Kind):
    outputs, can_be_judged = {"Y": "FP32 4", "BATCH": "INT32 1"}, False

    def one(self, X):
        return {"Y": X, "BATCH": np.full((len(X), 1), len(self.requests), np.int32)}


class IgnoresItsInput(Kind):
    can_be_judged = False

    def one(self, X):
        return {"Y": np.ones_like(X)}


class ParsesNumbers(Kind):
    inputs = {"TEXT": "STRING 1"}

    def one(self, TEXT):
        return {"Y": np.array([[float(text)] * 4 for text in TEXT.flat], np.float32)}


class Cached(SortsItsBatch):
    more = SortsItsBatch.more + " response_cache { enable: true }"


class CachedSampler(Kind):
    inputs, outputs = {"TEXT": "STRING 1"}, {"Y": "INT32 1"}
    more, can_be_judged = Cached.more, False

    def one(self, TEXT):
        return {"Y": self.random.integers(0, 3, TEXT.shape).astype(np.int32)}


class OneEntry(SortsItsBatch):
    data, finds, can_be_judged = [{"X": [1.5, 2, 3, 4]}] * 3, None, False


class ReturnsDoubles(Kind):
    finds = BREAKS

    def one(self, X):
        return {"Y": X.astype(np.float64) if self.faulty else X}


class ReturnsOneRow(Kind):
    finds = BREAKS

    def one(self, X):
        return {"Y": X[:1] if self.faulty else X}


class Overflows(Kind):
    outputs, finds = {"Y": "FP16 4"}, "output-not-finite"

    def one(self, X):
        return {"Y": np.exp(X * (20 if self.faulty else 2)).astype(np.float16)}


class MasksLogits(Kind):
    can_be_judged = False

    def one(self, X):
        return {"Y": np.where([True, True, True, False], X, -np.inf).astype(np.float32)}


class Packs(Kind):
    outputs, rows, more, finds = {"Y": "STRING 1"}, 0, "", "output-cut-short"

    def one(self, X):
        return {"Y": np.array([gzip.compress(X.tobytes(), mtime=0)], np.bytes_ if self.faulty else object)}


class Speaks(Kind):
    inputs, outputs = {"PROMPT": "STRING 1"}, {"TOKEN": "STRING 1", "INDEX": "INT32 1"}
    rows, more, finds = 0, "", CROSSED

    def stream(self, PROMPT):
        self.prompt = PROMPT[0]
        for index in range(4):
            time.sleep(0.003)
            prompt = self.prompt if self.faulty else PROMPT[0]
            yield {"TOKEN": texts(prompt[:12] + b"-%d" % index), "INDEX": np.int32([index])}


class SpeaksInBatches(Speaks):
    rows, more = 4, "dynamic_batching {}"

    def stream(self, PROMPT):
        return super().stream(PROMPT[0])


class Shuffles(Kind):
    inputs, outputs, rows, more, finds = (
        {"PROMPT": "STRING 1"},
        {"TOKEN": "STRING 1"},
        0,
        "",
        "stream-shuffled",
    )

    def stream(self, PROMPT):
        words = PROMPT[0].split()
        for word in random.sample(words, len(words)) if self.faulty else words:
            yield {"TOKEN": texts(word)}


class CutsAnywhere(Shuffles):
    """It sends what it has, so its responses end at other places each time."""

    finds = None

    def stream(self, PROMPT):
        cut = random.randrange(len(PROMPT[0]))
        yield from ({"TOKEN": texts(part)} for part in (PROMPT[0][:cut], PROMPT[0][cut:]))


class SamplesTokens(Shuffles):
    finds, can_be_judged = None, False

    def stream(self, PROMPT):
        yield from ({"TOKEN": texts(random.choice(PROMPT[0].split()))} for _ in range(4))


class Shouts(Kind):
    inputs, outputs, rows, more = {"TOKEN": "STRING 1"}, {"LOUD": "STRING 1"}, 0, ""

    def one(self, TOKEN):
        return {"LOUD": texts(TOKEN[0].upper())}


class Converses(Kind):
    more, finds = SEQUENCES, MOVED

    def batch(self, requests):
        answers = []
        for place, request in enumerate(self.requests):
            key = 0 if self.faulty else request.correlation_id()
            is_start = request.flags() & 1
            self.kept[key] = requests[place]["X"] + (0 if is_start else self.kept[key])
            answers.append({"Y": self.kept[key]})
        return answers


class Doubles(Kind):
    more = ""

    def one(self, X):
        return {"Y": 2 * X}


CHAINS = {
    "sorts_in_the_middle": (Doubles, SortsItsBatch, Doubles),
    "speaks_then_shouts": (Speaks, Shouts),
    "totals_twice": (Totals, Totals),
}
"""Ensembles. In the faulty twin, the last step that has a fault has it."""
