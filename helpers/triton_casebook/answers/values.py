"""What one output held in one answer, and how far that is from what it held in another."""

import contextlib
import io
import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xxhash

from triton_casebook.load.messages import as_bytes

UNRELATED = 1.0
"""The distance between values that cannot be laid side by side, such as two texts."""
NOT_FINITE, MINUS_INFINITY, ZEROS_LOST, OUT_OF_COUNT = "not-finite", "-inf", "zeros-lost", "out-of-count"
_DECIMAL = re.compile(rb"(?<![\d.])-?\d{1,30}\.(\d{1,30})(?:[eE]([-+]?\d{1,2}))?")
_LONGEST_TEXT = 2**18
_MOST_UNPACKED = 2**24


class Value:
    """``pieces`` are the tensors of a stream's responses, or the one of a unary response.

    A stream is compared whole, so it does not matter where one response ends and the next begins.
    """

    def __init__(self, pieces: Sequence[np.ndarray], is_stream: bool = False) -> None:
        self.pieces, self.is_stream = pieces, is_stream
        self.keys = [xxhash.xxh3_64_intdigest(as_bytes(piece)) for piece in pieces]
        self.is_text = any(piece.dtype.kind == "O" for piece in pieces)
        self.whole: np.ndarray
        if not pieces:
            self.whole = np.empty(0)
        elif not is_stream:
            self.whole = np.atleast_1d(pieces[0])
        elif self.is_text:
            self.whole = np.array([b"".join(bytes(item) for piece in pieces for item in piece.flat)], object)
        else:
            self.whole = np.concatenate([piece.ravel() for piece in pieces])
        self.is_float = not self.is_text and self.whole.dtype.kind not in "biu"
        self.key = (tuple(self.keys), self.whole.shape)

    @cached_property
    def numbers(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self.whole.astype(np.float64)

    @cached_property
    def flaw(self) -> str:
        """What is amiss in the value by itself, if anything."""
        if self.is_text:
            is_cut = not self.is_stream and any(map(_lost_its_zeros, self.whole.flat))
            return ZEROS_LOST if is_cut else ""
        if not self.is_float:
            return OUT_OF_COUNT if self._is_a_count_in_disorder() else ""
        strange = self.numbers[~np.isfinite(self.numbers)]
        return "" if not strange.size else MINUS_INFINITY if (strange < 0).all() else NOT_FINITE

    def _is_a_count_in_disorder(self) -> bool:
        if len(self.pieces) != self.whole.size or len(self.pieces) < 3:
            return False
        is_a_count = self.numbers.min() in (0, 1) and (np.diff(np.sort(self.numbers)) == 1).all()
        return bool(is_a_count and len(set(np.diff(self.numbers))) > 1)


def distance(one: Value, other: Value, typical: float = 0, most: int | None = None) -> float:
    """Zero for equal values. For floats, the largest difference as a share of the values' size, which is
    taken as at least ``typical``. For integers, the share that differ. ``most`` compares only so many.
    """
    if one.key == other.key:
        return 0.0
    if one.whole.shape != other.whole.shape or one.is_text != other.is_text:
        return UNRELATED
    if not one.whole.size:
        return 0.0
    step = max(1, one.whole.size // most) if most else 1
    if one.is_text:
        return max(map(_text_distance, one.whole.ravel()[::step], other.whole.ravel()[::step]))
    if one.is_float:
        return _float_distance(one.numbers.ravel()[::step], other.numbers.ravel()[::step], typical)
    differs = one.whole.ravel()[::step] != other.whole.ravel()[::step]
    # A mask or an image is rounded from floats, so here and there a value may tip over.
    has_tipped = differs.mean() <= 0.01 and np.abs(one.numbers - other.numbers).max() <= 1
    return 0.0 if has_tipped else max(float(differs.mean()), 0.01)


def _float_distance(one: np.ndarray, other: np.ndarray, typical: float) -> float:
    differs = (one != other) & ~(np.isnan(one) & np.isnan(other))
    if not differs.any():
        return 0.0
    a, b = one[differs], other[differs]
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return UNRELATED
    # A huge value that is the same in both, such as a masked logit, must not dwarf the rest.
    largest = np.abs(one[np.isfinite(one)]).max()
    size = max(np.abs(a).max(), np.abs(b).max(), typical, min(largest, 1))
    return float(np.abs(a / size - b / size).max())


def _text_distance(one: bytes, other: bytes) -> float:
    """Texts that differ only in decimal numbers, as JSON with scores does, are as far apart as those."""
    if one == other:
        return 0.0
    if len(one) > _LONGEST_TEXT or _DECIMAL.sub(b"#", one) != _DECIMAL.sub(b"#", other):
        return UNRELATED
    found = [list(_DECIMAL.finditer(text)) for text in (one, other)]
    if len(found[0]) != len(found[1]):
        return UNRELATED
    a, b = (np.array([float(each[0]) for each in matches]) for matches in found)
    digits = [max(len(each[1]) - int(each[2] or 0) for each in pair) for pair in zip(*found, strict=True)]
    last_place = 1.001 * 10.0 ** -np.maximum(digits, 2)
    return _float_distance(a, np.where(np.abs(a - b) <= last_place, a, b), 0)


def without_padding(value: Value, alone: Value, typical: float) -> tuple[Value, bool]:
    """``value`` cut down to the shape that it had alone, and whether the rest was only filling.

    A model may rightly pad each row of a batch to the longest, at the end or at the start.
    """
    whole, shape = value.whole, alone.whole.shape
    if value.is_stream or whole.shape == shape or whole.ndim != len(shape):
        return value, True
    if any(np.less(whole.shape, shape)):
        return value, True
    ends = [tuple(slice(0, size) for size in shape), tuple(slice(-size or None, None) for size in shape)]
    part = min(ends, key=lambda end: distance(Value([whole[end]]), alone, typical))
    is_rest = np.ones(whole.shape, bool)
    is_rest[part] = False
    return Value([whole[part]]), len(set(map(repr, whole[is_rest].tolist()))) <= 1


def change(before: Value, after: Value) -> Value:
    """What was added between two answers: to each number, or at the end."""
    if not (before.is_text or after.is_text) and before.whole.shape == after.whole.shape:
        with np.errstate(invalid="ignore"):
            return Value([after.numbers - before.numbers])
    if after.is_text and before.is_text:
        old, new = (b" ".join(each.whole.flat) for each in (before, after))
        return Value([np.array([new.removeprefix(old)], object)])
    return Value([after.whole.ravel()[before.whole.size :]])


def pull(value: Value, one: Value, other: Value) -> float:
    """Where it lies on the line through the two: 0 at ``one``, and 1 at ``other``."""
    if (
        value.is_text
        or one.is_text
        or other.is_text
        or not value.whole.shape == one.whole.shape == other.whole.shape
    ):
        return (1 + distance(value, one) - distance(value, other)) / 2
    with np.errstate(all="ignore"):
        line = other.numbers - one.numbers
        return float(np.nansum((value.numbers - one.numbers) * line) / np.nansum(line**2))


def _lost_its_zeros(content: bytes) -> bool:
    """Whether it is a file that does not open as it is, and does with zero bytes at its end."""
    if content.startswith(b"PK\x03\x04"):
        return not zipfile.is_zipfile(io.BytesIO(content)) and zipfile.is_zipfile(
            io.BytesIO(content + bytes(22))
        )
    with contextlib.suppress(zlib.error, ValueError):
        if content.startswith(b"\x1f\x8b\x08"):
            unpacker = zlib.decompressobj(wbits=31)
            unpacker.decompress(content, _MOST_UNPACKED)
            if not (unpacker.eof or unpacker.unconsumed_tail):
                unpacker.decompress(bytes(4), 1)
                return unpacker.eof
        if content.startswith(b"\x93NUMPY\x01\x00"):
            file = io.BytesIO(content[8:])
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            return not dtype.hasobject and len(file.read()) < math.prod(shape) * dtype.itemsize
    return False
