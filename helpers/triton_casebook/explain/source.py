"""Any log as a stream of text blocks of bounded size."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from triton_casebook.errors import CasebookError

BLOCK = 1 << 20

Source = str | bytes | os.PathLike[str] | IO[Any] | Iterable[str] | Iterable[bytes]


def text_blocks(source: Source) -> Iterator[str]:
    """Bytes are UTF-8 unless a byte-order mark says UTF-16. What cannot be decoded is replaced."""
    pieces = _pieces(source)
    first = next(pieces, "")
    if isinstance(first, str):
        yield from chain([first], pieces)
        return
    is_utf16 = first[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    yield from codecs.iterdecode(chain([first], pieces), "utf-16" if is_utf16 else "utf-8-sig", "replace")


def _pieces(source: Source) -> Iterator[Any]:
    if isinstance(source, str | bytes):
        yield from (source[start : start + BLOCK] for start in range(0, len(source), BLOCK))
    elif isinstance(source, os.PathLike):
        try:
            with open(source, "rb") as file:
                yield from _pieces(file)
        except OSError as error:
            raise CasebookError(f"Cannot read the log {source}: {error.strerror}. Check the path.") from error
    elif hasattr(source, "read"):
        while block := source.read(BLOCK):  # not by lines, since a line may have no end
            yield block
    elif isinstance(source, Iterable):
        yield from _joined(source)
    else:
        raise CasebookError(f"Give text, bytes, a path, a file or lines, not {type(source).__name__}.")


def _joined(lines: Iterable[Any]) -> Iterator[str]:
    held = io.StringIO()
    for line in lines:
        text = line.decode(errors="replace") if isinstance(line, bytes) else str(line)
        held.write(text if text.endswith("\n") else text + "\n")
        if held.tell() >= BLOCK:
            yield from _pieces(held.getvalue())
            held = io.StringIO()
    yield from _pieces(held.getvalue())
