"""Faulty models and their sound twins, written after the last correction to the comparison of answers.

See ``tests/answer_harness.py`` for their form. The seed sets their weights, and when a rare fault strikes.
"""

import collections
import concurrent.futures
import hashlib
import io
import json
import threading
import time
import zipfile
import zlib

import numpy as np

from answer_harness import Kind, split, texts

TEXT, PIECE = {"TEXT": "STRING 1"}, {"PIECE": "STRING 1"}
RAGGED = {"X": "FP32 -1 allow_ragged_batch"}


def rows(requests, name="X"):
    return np.concatenate([each[name] for each in requests])


def padded(requests, name="X"):
    longest = max(each[name].shape[1] for each in requests)
    return np.concatenate(
        [np.pad(each[name], [(0, 0), (0, longest - each[name].shape[1])]) for each in requests]
    )


class Seeded(Kind):
    finds = "any"

    def weights(self, *shape):
        if shape not in self.kept:
            self.kept[shape] = self.random.normal(size=shape).astype(np.float32)
        return self.kept[shape]


class Single(Seeded):
    rows, more = 0, ""


class AsCompleted(Seeded):
    def batch(self, requests):
        def work(row):
            time.sleep(0.001 * abs(float(row[0])))
            return np.tanh(row @ self.weights(4, 4))

        self.weights(4, 4)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            jobs = [pool.submit(work, row) for row in rows(requests)]
            done = concurrent.futures.as_completed(jobs) if self.faulty else jobs
            return split(np.array([job.result() for job in done]), requests)


class SortsTwice(Seeded):
    """It undoes a sort by applying it again."""

    inputs, outputs = TEXT, {"Y": "INT64 4"}

    def batch(self, requests):
        given = rows(requests, "TEXT")[:, 0]
        order = np.argsort([len(each) for each in given])
        y = np.array([[zlib.crc32(each, seed) for seed in range(4)] for each in given[order]], np.int64)
        return split(y[order if self.faulty else np.argsort(order)], requests)


class GroupsByLength(Seeded):
    inputs, outputs = RAGGED, {"Y": "FP32 2"}

    def batch(self, requests):
        groups = collections.defaultdict(list)
        for each in requests:
            groups[each["X"].shape[1]].append(each)
        ordered = [each for group in groups.values() for each in group] if self.faulty else requests
        return [{"Y": np.stack([each["X"].min(1), each["X"].max(1)], 1)} for each in ordered]


class SkipsLowRows(Seeded):
    """Rows that are filtered out are not put back in their places."""

    def batch(self, requests):
        x = rows(requests)
        is_kept, y = x[:, 0] > 0.2, np.zeros_like(x)
        y[np.arange(is_kept.sum()) if self.faulty else is_kept] = x[is_kept] * 7
        return split(y, requests)


class AttendsToPadding(Seeded):
    inputs, outputs = {"ids": "INT64 -1 allow_ragged_batch"}, {"Y": "FP32 8"}

    def batch(self, requests):
        states = self.weights(100, 8)[padded(requests, "ids")]
        lengths = np.concatenate([[each["ids"].shape[1]] * len(each["ids"]) for each in requests])
        scores = np.exp(np.einsum("bd,btd->bt", states[:, 0], states) / 8)
        scores *= self.faulty | (np.arange(states.shape[1]) < lengths[:, None])
        return split(
            (np.einsum("bt,btd->bd", scores, states) / scores.sum(1, keepdims=True)).astype("f4"), requests
        )


class NeverTrims(Seeded):
    """The sound one returns rows that are padded with zeros. The other shifts them by the padding."""

    inputs, outputs = RAGGED, {"Y": "FP32 -1"}

    def batch(self, requests):
        x = padded(requests)
        return split(x + self.faulty * 0.01 * x.shape[1], requests)


class QuantisesByBatch(Seeded):
    inputs, outputs = {"X": "FP32 64"}, {"Y": "INT8 64"}

    def batch(self, requests):
        x = rows(requests)
        scale = np.abs(x).max() if self.faulty else np.abs(x).max(1, keepdims=True)
        return split(np.round(127 * x / scale).astype(np.int8), requests)


class BatchNormInTraining(Seeded):
    inputs, outputs = {"X": "FP16 12"}, {"Y": "FP16 12"}

    def batch(self, requests):
        x = rows(requests)
        return split(x - (x.mean() if self.faulty else np.float16(0.4)), requests)


class LastOptionForAll(Seeded):
    inputs, outputs = {"TEXT": "STRING 1", "SUFFIX": "STRING 1 optional"}, {"Y": "STRING 1"}

    def batch(self, requests):
        suffixes = [each.get("SUFFIX", b"") for each in requests]
        if self.faulty:
            suffixes = [requests[-1].get("SUFFIX", texts([b""]))[0, 0]] * len(requests)
        return [{"Y": each["TEXT"] + suffixes[place]} for place, each in enumerate(requests)]


class FlagOfTheFirst(Seeded):
    inputs = {"X": "FP32 4", "NORMALISE": "BOOL 1"}

    def batch(self, requests):
        x, flags = rows(requests), rows(requests, "NORMALISE")
        return split(np.where(flags[0] if self.faulty else flags, x / x.sum(1, keepdims=True), x), requests)


class TopClassesMixed(Seeded):
    inputs, outputs = {"X": "FP32 3 8 8"}, {"Y": "INT32 1"}

    def batch(self, requests):
        scores = (rows(requests) - 0.3).reshape(-1, 192) @ self.weights(192, 5)
        scores = scores.T.reshape(-1, 5) if self.faulty else scores
        return split(scores.argmax(1)[:, None].astype(np.int32), requests)


class SeldomTorn(Seeded):
    def batch(self, requests):
        y = rows(requests) * 2
        if self.faulty and len(y) > 1 and self.random.random() < 0.05:
            y[0, 2:] = y[1, 2:]
        return split(y, requests)


class OnlyWhenFull(Seeded):
    rows = 16

    def batch(self, requests):
        y = np.sin(rows(requests))
        if self.faulty and len(y) == 16:
            y[-1] = y[0]
        return split(y, requests)


class SlowSum(Seeded):
    def batch(self, requests):
        time.sleep(0.15)
        x = rows(requests)
        return split(np.cumsum(x, 0) if self.faulty else x, requests)


class TwoBehind(Single):
    def one(self, X):
        line = self.kept.setdefault("line", collections.deque(maxlen=3))
        line.append(X * 3)
        return {"Y": line[0 if self.faulty else -1]}


class CachesByLength(Single):
    inputs, outputs = TEXT, {"Y": "STRING 1"}

    def one(self, TEXT):
        key = len(TEXT[0]) if self.faulty else TEXT[0]
        if key not in self.kept:
            self.kept = dict(list(self.kept.items())[-3:])
            self.kept[key] = hashlib.sha1(TEXT[0]).hexdigest().encode()
        return {"Y": texts(self.kept[key])}


class SmoothsAcrossUsers(Single):
    instances = 2

    def one(self, X):
        self.kept["last"] = 0.7 * X + 0.3 * (self.kept.get("last", X) if self.faulty else X)
        return {"Y": self.kept["last"]}


class GrowsItsVocabulary(Single):
    inputs, outputs = TEXT, {"Y": "INT32 -1"}

    def one(self, TEXT):
        counts = (
            self.kept.setdefault("counts", collections.Counter()) if self.faulty else collections.Counter()
        )
        counts.update(TEXT[0])
        return {"Y": np.int32([counts[each] for each in b"aeiou"])}


class SlotOfAnother(Seeded):
    rows, more = 4, "sequence_batching { oldest { max_candidate_sequences: 8 } }"

    def batch(self, requests):
        answers = []
        for place, request in enumerate(self.requests):
            key = place if self.faulty else request.correlation_id()
            before = 0 if request.flags() & 1 else self.kept.get(key, 0)
            self.kept[key] = np.maximum(before, requests[place]["X"]) + 1
            answers.append({"Y": self.kept[key]})
        return answers


class SharedDecoder(Single):
    inputs, outputs = TEXT, PIECE

    def stream(self, TEXT):
        state = self.kept if self.faulty else {}
        state["text"] = b""
        for word in TEXT[0].split()[:5]:
            state["text"] += word
            time.sleep(0.002)
            yield {"PIECE": texts(state["text"])}


class SharedPosition(Single):
    inputs, outputs = {"ids": "INT32 -1", "max_new_tokens": "INT32 1"}, {"token": "INT32 1"}

    def stream(self, ids, max_new_tokens):
        state = self.kept if self.faulty else {}
        state["position"] = 0
        for _ in range(min(6, max_new_tokens[0])):
            time.sleep(0.002)
            state["position"] += 1
            yield {"token": np.int32([zlib.crc32(ids.tobytes(), state["position"]) % 50000])}


class SwapsNeighboursUnderLoad(Single):
    inputs, outputs = TEXT, PIECE

    def stream(self, TEXT):
        words = TEXT[0].split()
        time.sleep(0.004)
        if self.faulty and threading.active_count() > 3:
            words[:2] = words[1::-1]
        yield from ({"PIECE": texts(word)} for word in words)


class RemembersTheChat(Single):
    inputs, outputs = TEXT, PIECE

    def stream(self, TEXT):
        words = TEXT[0].split()
        context, self.kept["last"] = self.kept.get("last", []) if self.faulty else [], words[:1]
        yield from ({"PIECE": texts(word)} for word in context + words[:3])


class RowsForTheWholeBatch(Seeded):
    def batch(self, requests):
        y = rows(requests) + 2
        return [{"Y": y}] * len(requests) if self.faulty else split(y, requests)


class BoolsAsBytes(Seeded):
    outputs = {"Y": "BOOL 4"}

    def one(self, X):
        return {"Y": (X > 0.3).astype(np.uint8 if self.faulty else bool)}


class AnAxisTooMany(Single):
    def one(self, X):
        return {"Y": X[None] if self.faulty else X}


class DeviationOfOneRow(Seeded):
    def one(self, X):
        return {"Y": X / X.std(0 if self.faulty else 1, keepdims=True).clip(0 if self.faulty else 1e-3)}


class Zips(Single):
    inputs, outputs = TEXT, {"Y": "STRING 1"}

    def one(self, TEXT):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("text"), TEXT[0])
        return {"Y": np.array([file.getvalue()], np.bytes_ if self.faulty else object)}


class TwoEntries(Seeded):
    data = [{"X": [1, 2, 3, 4]}, {"X": [1, 2, 3, 4]}, {"X": [9, 8, 7, 6]}]

    def batch(self, requests):
        x = rows(requests)
        return split(np.sort(x, 0) if self.faulty else x, requests)


class SamplesAClass(Seeded):
    outputs, finds, can_be_judged = {"Y": "STRING 1"}, None, False

    def one(self, X):
        best = (12 * X + self.random.gumbel(size=X.shape)).argmax(1)
        return {"Y": texts(*([b"class %d" % each] for each in best))}


class NumbersItsAnswers(SamplesAClass):
    def one(self, X):
        self.count += 1
        return {"Y": texts(*([json.dumps([self.count, row.tolist()]).encode()] for row in X))}


class TakesTurns(SamplesAClass):
    outputs = {"Y": "FP32 4"}

    def one(self, X):
        self.count += 1
        return {"Y": X * (1 + self.count % 3)}


class Uptime(SamplesAClass):
    outputs = {"Y": "FP32 4", "UP": "FP64 1"}

    def one(self, X):
        return {
            "Y": X,
            "UP": np.full((len(X), 1), time.monotonic() - self.kept.setdefault(0, time.monotonic())),
        }


class AlwaysSafe(SamplesAClass):
    inputs = TEXT

    def one(self, TEXT):
        return {"Y": texts(*([b"unsafe" if b"kill" in each else b"safe"] for each in TEXT.flat))}


class StreamsAtATemperature(Single):
    inputs, outputs, finds, can_be_judged = TEXT, PIECE, None, False

    def stream(self, TEXT):
        for word in TEXT[0].split()[:4]:
            yield {"PIECE": texts(word if self.random.random() < 0.97 else b"um")}


class SumsInAnyOrder(Seeded):
    inputs, outputs, finds = {"X": "FP32 4096"}, {"Y": "FP32 1"}, None

    def batch(self, requests):
        terms = rows(requests) * self.weights(4096)
        return split(
            sum(part.sum(1, keepdims=True) for part in np.array_split(terms, len(terms), 1)), requests
        )


class Negates(Seeded):
    finds = None

    def one(self, X):
        return {"Y": -X}


class Titles(Single):
    inputs, outputs, finds = PIECE, {"TITLE": "STRING 1"}, None

    def one(self, PIECE):
        return {"TITLE": texts(PIECE[0].title())}


CHAINS = {
    "completed_then_negated": (AsCompleted, Negates),
    "negated_then_full": (Negates, Negates, OnlyWhenFull),
    "decoded_then_titled": (SharedDecoder, Titles),
    "behind_twice": (TwoBehind, TwoBehind),
}
