"""Faulty models and their sound twins that the comparison of answers was not corrected on.

See ``tests/answer_harness.py`` for their form. The seed sets their weights, and when a rare fault strikes.
"""

import base64
import hashlib
import io
import json
import os
import queue
import tempfile
import threading
import time
import uuid
import zlib

import numpy as np

from answer_harness import Kind, split, texts

FOUND = "any"
TEXT, WORD = {"TEXT": "STRING 1"}, {"WORD": "STRING 1"}


def rows(requests, name="X"):
    return np.concatenate([each[name] for each in requests])


class Seeded(Kind):
    finds = FOUND

    def weights(self, *shape):
        if shape not in self.kept:
            self.kept[shape] = self.random.normal(size=shape).astype(np.float32)
        return self.kept[shape]


class SoftmaxOverTheBatch(Seeded):
    inputs, outputs = {"X": "FP32 32"}, {"Y": "FP32 10"}

    def batch(self, requests):
        scores = np.exp(rows(requests) @ self.weights(32, 10) / 4)
        return split(
            scores / scores.sum(0 if self.faulty and len(scores) > 1 else 1, keepdims=True), requests
        )


class ReshapesForTranspose(Seeded):
    outputs = {"Y": "FP32 6"}

    def batch(self, requests):
        y = self.weights(6, 4) @ rows(requests).T
        return split(y.reshape(-1, 6) if self.faulty else y.T, requests)


class ChunksOutOfOrder(Seeded):
    rows = 32

    def batch(self, requests):
        x = rows(requests)
        chunks = [np.tanh(x[start : start + 16] @ self.weights(4, 4)) for start in range(0, len(x), 16)]
        return split(np.concatenate(chunks[::-1] if self.faulty else chunks), requests)


class FirstThresholdForAll(Seeded):
    inputs = {"X": "FP32 8", "THRESHOLD": "FP32 1"}
    outputs = {"Y": "FP32 8"}

    def batch(self, requests):
        thresholds = rows(requests, "THRESHOLD")
        return split(np.maximum(rows(requests), thresholds[0] if self.faulty else thresholds), requests)


class DropsDuplicates(Seeded):
    inputs, outputs = TEXT, {"Y": "STRING 1"}

    def batch(self, requests):
        unique, back = np.unique(rows(requests, "TEXT"), return_inverse=True)
        hashes = texts(*([hashlib.md5(each).hexdigest().encode()] for each in unique))
        return split(hashes[np.sort(back.ravel()) if self.faulty else back.ravel()], requests)


class RaggedOffsets(Seeded):
    inputs, outputs = {"X": "FP32 -1 allow_ragged_batch"}, {"Y": "FP32 -1"}

    def batch(self, requests):
        flat, start, answers = (
            np.sqrt(np.concatenate([each["X"].ravel() ** 2 + 1 for each in requests])),
            0,
            [],
        )
        for each in requests:
            answers.append({"Y": flat[start : start + each["X"].size].reshape(each["X"].shape)})
            start += min(each["X"].size, requests[0]["X"].size) if self.faulty else each["X"].size
        return answers


class LastTokenIsPadding(Seeded):
    inputs = {"TOKENS": "INT32 -1 allow_ragged_batch", "LENGTH": "INT32 1"}
    outputs = {"Y": "FP16 8"}

    def batch(self, requests):
        longest, answers = max(each["TOKENS"].shape[1] for each in requests), []
        for each in requests:
            ids = np.pad(each["TOKENS"], [(0, 0), (0, longest - each["TOKENS"].shape[1])])
            states = np.cumsum(self.weights(50, 8)[ids], axis=1)
            last = -1 if self.faulty else each["LENGTH"][:, 0] - 1
            answers.append({"Y": states[np.arange(len(ids)), last].astype(np.float16)})
        return answers


class ImagesShareTheirContrast(Seeded):
    inputs, outputs = {"IMAGE": "UINT8 -1 -1 3"}, {"Y": "FP32 3"}

    def batch(self, requests):
        images = rows(requests, "IMAGE").astype(np.float32)
        mean = images.mean() if self.faulty else images.mean((1, 2, 3), keepdims=True)
        return split(np.abs(images - mean).mean((1, 2)), requests)


class BoxesOfTheNeighbour(Seeded):
    inputs, outputs = {"X": "FP32 3 32 32"}, {"BOXES": "FP32 5 4", "COUNT": "INT32 1"}

    def batch(self, requests):
        x = rows(requests)
        boxes, counts = 640 * x[:, 0, :5, :4], (x[:, 1, 0, :5] > 0.3).sum(1, keepdims=True).astype(np.int32)
        counts = np.roll(counts, 1, 0) if self.faulty else counts
        answers = split(boxes, requests, "BOXES")
        return [{**answers[place], **each} for place, each in enumerate(split(counts, requests, "COUNT"))]


class SentimentRotated(Seeded):
    inputs, outputs = TEXT, {"Y": "STRING 1"}

    def batch(self, requests):
        labels = [
            [(b"negative", b"neutral", b"positive")[zlib.crc32(each) % 3]]
            for each in rows(requests, "TEXT").flat
        ]
        return split(np.roll(texts(*labels), int(self.faulty), 0), requests)


class StaleOnceInAHundred(Seeded):
    rows, more = 0, ""

    def one(self, X):
        before, self.last = getattr(self, "last", None), np.tanh(X @ self.weights(4, 4))
        is_stale = self.faulty and before is not None and self.random.random() < 0.01
        return {"Y": before if is_stale else self.last}


class LeaksOnePercent(Seeded):
    inputs, outputs = {"X": "FP64 16"}, {"Y": "FP64 16"}

    def batch(self, requests):
        x = rows(requests)
        return split(x + 0.01 * self.faulty * (x.sum(0) - x), requests)


class SharesAFile(Seeded):
    rows, more, instances = 0, "", 3

    def one(self, X):
        path = os.path.join(tempfile.gettempdir(), "scratch" + ("" if self.faulty else str(os.getpid())))
        with open(f"{path}.{os.getpid()}", "wb") as file:
            np.save(file, X)
        os.replace(file.name, path)
        time.sleep(0.002)
        return {"Y": np.load(path) ** 2}


class SlowAndReversed(Seeded):
    def batch(self, requests):
        time.sleep(0.3)
        y = rows(requests) @ self.weights(4, 4)
        return split(y[::-1] if self.faulty else y, requests)


class FixedBatchKeepsOldRows(Seeded):
    """It always computes eight rows, and takes a sum over those that it should have cleared."""

    def batch(self, requests):
        x, slots = rows(requests), self.kept.setdefault("slots", np.zeros((8, 4), np.float32))
        slots[: len(x)] = x
        return split(x + self.faulty * slots[len(x) :].sum(0), requests)


class DefaultListGrows(Seeded):
    inputs, outputs, rows, more = TEXT, {"Y": "STRING -1"}, 0, ""

    def one(self, TEXT):
        words = self.kept.setdefault("words", []) if self.faulty else []
        words += TEXT[0].split()
        del words[:-40]
        return {"Y": texts(*words)}


class HiddenStateCarriesOver(Seeded):
    inputs, outputs, rows, more = {"X": "FP32 -1 4"}, {"Y": "FP32 4"}, 0, ""

    def one(self, X):
        state = self.kept.get("state", np.zeros(4, np.float32)) if self.faulty else np.zeros(4, np.float32)
        for step in X:
            state = 0.8 * state + np.tanh(step @ self.weights(4, 4))
        self.kept["state"] = state
        return {"Y": state}


class CountsByRequestId(Seeded):
    inputs, outputs, rows, more = {"IDS": "INT64 8"}, {"Y": "INT64 8"}, 0, ""

    def one(self, IDS):
        key = self.requests[0].request_id() or ("" if self.faulty else uuid.uuid4())
        self.kept = {key: self.kept.get(key, 0) + IDS}
        return {"Y": self.kept[key]}


class ForgetsToReset(Seeded):
    rows, more = 1, "sequence_batching { max_sequence_idle_microseconds: 5000000 }"

    def one(self, X):
        is_fresh = self.requests[0].flags() & 1 and not self.faulty
        self.kept["total"] = X + (0 if is_fresh else self.kept.get("total", 0))
        return {"Y": self.kept["total"]}


class OneQueueForAllStreams(Seeded):
    inputs, outputs, rows, more = TEXT, WORD, 0, ""

    def stream(self, TEXT):
        tokens = self.kept.setdefault("queue", queue.Queue()) if self.faulty else queue.Queue()
        words = TEXT[0].split()

        def generate():
            for word in words:
                time.sleep(0.002)
                tokens.put(word)

        threading.Thread(target=generate).start()
        yield from ({"WORD": texts(tokens.get())} for _ in words)


class OverlapCacheByRequestId(Seeded):
    inputs, outputs, rows, more = {"X": "FP32 16"}, {"AUDIO": "FP32 -1"}, 0, ""

    def stream(self, X):
        key = "" if self.faulty else uuid.uuid4()
        for chunk in X.reshape(4, 4):
            yield {"AUDIO": chunk + self.kept.get(key, 0)}
            self.kept[key] = chunk / 2
            time.sleep(0.004)
        self.kept.pop(key, None)


class WorkersRace(Seeded):
    inputs, outputs, rows, more = {"X": "FP32 6"}, {"Y": "FP32 1"}, 0, ""

    def stream(self, X):
        done = queue.Queue()
        for place, value in enumerate(X):
            delay = 0.001 * place + self.random.uniform(0, 0.003)
            threading.Timer(delay, done.put, [(place, value)]).start()
        results = [done.get() for _ in X]
        yield from ({"Y": np.float32([value])} for _, value in (results if self.faulty else sorted(results)))


class StopsEveryStream(Seeded):
    inputs, outputs, rows, more = TEXT, WORD, 0, ""

    def stream(self, TEXT):
        flags = self.kept if self.faulty else {}
        flags["stop"] = False
        for word in TEXT[0].split():
            time.sleep(0.003)
            yield {"WORD": texts(word)}
            if flags["stop"]:
                break
        flags["stop"] = True


class SlowStreamInSelf(Seeded):
    inputs, outputs, rows, more = {"IDS": "INT32 -1"}, {"Y": "INT32 1"}, 0, ""

    def stream(self, IDS):
        self.ids = IDS
        for step in range(5):
            time.sleep(0.08)
            yield {"Y": np.int32([zlib.crc32((self.ids if self.faulty else IDS).tobytes(), step) % 32000])}


class DropsAColumn(Seeded):
    def one(self, X):
        return {"Y": X[:, : 4 - self.faulty]}


class SqueezesOneRow(Seeded):
    def one(self, X):
        return {"Y": X.squeeze() if self.faulty else X}


class IdsAsFloats(Seeded):
    outputs = {"Y": "INT64 2"}

    def one(self, X):
        return {"Y": np.argsort(X)[:, :2].astype(np.float32 if self.faulty else np.int64)}


class DividesByPadding(Seeded):
    inputs, outputs = {"X": "FP32 -1 allow_ragged_batch"}, {"Y": "FP32 1"}

    def batch(self, requests):
        longest = max(each["X"].shape[1] for each in requests) if self.faulty else 0
        padded = [np.pad(each["X"], [(0, 0), (0, max(0, longest - each["X"].shape[1]))]) for each in requests]
        return [{"Y": (1 / np.abs(each)).mean(1, keepdims=True)} for each in padded]


class SavesAnArray(Seeded):
    outputs, rows, more = {"Y": "STRING 1"}, 0, ""

    def one(self, X):
        file = io.BytesIO()
        np.save(file, (X * 100).astype(np.int64))
        return {"Y": np.array([file.getvalue()], np.bytes_ if self.faulty else object)}


class GivenEntries(Seeded):
    inputs, outputs = {"JSON": "STRING 1"}, {"Y": "STRING 1"}
    data = [{"JSON": [json.dumps({"user": number % 3})]} for number in range(9)]

    def batch(self, requests):
        users = [json.loads(each)["user"] for each in rows(requests, "JSON").flat]
        users = users[-1:] * len(users) if self.faulty else users
        return split(texts(*([base64.b64encode(b"account %d" % each)] for each in users)), requests)


class Dropout(Seeded):
    finds, can_be_judged = None, False

    def one(self, X):
        return {"Y": (X * (self.random.random(X.shape) > 0.1)).astype(np.float32)}


class Explores(Dropout):
    outputs = {"Y": "INT64 1"}

    def batch(self, requests):
        best = (rows(requests) @ self.weights(4, 100)).argmax(1)[:, None]
        return split(
            self.random.integers(0, 100, best.shape) if self.random.random() < 0.05 else best, requests
        )


class AddsATraceId(Dropout):
    inputs, outputs = TEXT, {"Y": "STRING 1"}

    def one(self, TEXT):
        return {"Y": texts(*([text + b" " + uuid.uuid4().hex.encode()] for text in TEXT.flat))}


class StampsTheSecond(Dropout):
    outputs = {"Y": "FP32 4", "AT": "STRING 1"}

    def one(self, X):
        time.sleep(0.004)
        return {"Y": X, "AT": texts(*[[time.ctime().encode()]] * len(X))}


class ReportsItsLatency(Dropout):
    outputs = {"Y": "FP32 4", "MS": "FP32 1"}

    def batch(self, requests):
        began = time.perf_counter()
        time.sleep(0.001 * len(requests))
        took = np.float32(1000 * (time.perf_counter() - began))
        return [{"Y": each["X"], "MS": np.full((len(each["X"]), 1), took)} for each in requests]


class NamesItsInstance(Dropout):
    outputs, instances = {"Y": "FP32 4", "PID": "INT64 1"}, 2

    def one(self, X):
        return {"Y": X, "PID": np.full((len(X), 1), os.getpid())}


class WalksAtRandom(Dropout):
    def one(self, X):
        self.count += self.random.normal()
        return {"Y": (X + self.count).astype(np.float32)}


class DeepInHalves(Seeded):
    """Its sums are taken in an order that depends on the batch."""

    inputs, outputs, finds = {"X": "FP16 64"}, {"Y": "FP16 64"}, None

    def batch(self, requests):
        x, weights = rows(requests), (self.weights(64, 64) / 8).astype(np.float16)
        for _ in range(4):
            parts = np.array_split(np.arange(64), len(x))
            x = np.tanh(sum(x[:, part] @ weights[part] for part in parts))
        return split(x, requests)


class Jitters(Seeded):
    """As atomic additions on a GPU do."""

    finds = None

    def one(self, X):
        return {"Y": (X @ self.weights(4, 4) * self.random.normal(1, 2e-7, X.shape)).astype(np.float32)}


class Memoises(Seeded):
    finds, rows, more = None, 0, ""

    def one(self, X):
        return {"Y": self.kept.setdefault(X.tobytes(), np.cos(X))}


class Scales(Seeded):
    finds, more = None, ""

    def one(self, X):
        return {"Y": X * 5}


class Reverses(Seeded):
    inputs, outputs, finds, rows, more = WORD, {"BACK": "STRING 1"}, None, 0, ""

    def one(self, WORD):
        return {"BACK": texts(WORD[0][::-1])}


CHAINS = {
    "scaled_then_reshaped": (Scales, Scales, ReshapesForTranspose),
    "squeezed_then_scaled": (SqueezesOneRow, Scales),
    "queued_then_reversed": (OneQueueForAllStreams, Reverses),
    "chunked_in_the_middle": (Scales, FixedBatchKeepsOldRows, Scales),
}
