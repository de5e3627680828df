"""A user's bytes or file as text: UTF-8 unless a byte-order mark says UTF-16, and packed or not."""

import contextlib
import gzip
import io
import os
from collections.abc import Iterator
from typing import IO, Any

import webencodings

from triton_casebook.errors import CasebookError

BLOCK = 1 << 18

ByteSource = bytes | os.PathLike[str] | IO[bytes]


class EndsEarly(CasebookError):
    """A packed file is cut off, as one is while it is still being written."""


def decode(data: bytes | bytearray, errors: str = "replace") -> tuple[str, str]:
    """The text without its byte-order mark, and its encoding: ``utf-8``, ``utf-16le`` or ``utf-16be``."""
    text, encoding = webencodings.decode(data, webencodings.UTF8, errors)
    return text, encoding.name


def text_blocks(source: ByteSource, name: str) -> Iterator[str]:
    """The text in blocks of bounded size, unpacked if it is gzip, bzip2, xz or zstd. Errors say ``name``."""
    yield from webencodings.iter_decode(_unpacked(source, name), webencodings.UTF8)[0]


def read_text(source: ByteSource, name: str, most_bytes: int) -> str:
    """The whole text. More than ``most_bytes``, once unpacked, is refused without reading the rest."""
    data = bytearray()
    for block in _unpacked(source, name):
        data += block
        if len(data) > most_bytes:
            raise CasebookError(
                f"{name} is larger than the limit of {most_bytes // 2**20} MiB. Give a part of it."
            )
    return decode(data)[0]


def _unpacked(source: ByteSource, name: str) -> Iterator[bytes]:
    try:
        with _opened(source) as stream, _unpacking(io.BufferedReader(_Nameless(stream))) as file:
            yield from iter(lambda: file.read1(BLOCK), b"")  # read() would lose what precedes a cut
    except EOFError:
        raise EndsEarly(f"Cannot unpack {name}: it is cut off. Copy it again.") from None
    except Exception as error:  # each library that xopen may choose has errors of its own
        if reason := getattr(error, "strerror", None):
            raise CasebookError(f"Cannot read {name}: {reason}. Check the path.") from error
        raise CasebookError(f"Cannot unpack {name}: {error}. Copy it again.") from error


def _unpacking(stream: io.BufferedReader) -> Any:
    from xopen import xopen  # slow to import, and a config never needs it

    # xopen's own gzip reader drops the last block of a file that is cut off, where a log has its error.
    return gzip.open(stream) if stream.peek().startswith(b"\x1f\x8b") else xopen(stream, "rb", threads=0)


def _opened(source: ByteSource) -> contextlib.AbstractContextManager[IO[bytes]]:
    if isinstance(source, os.PathLike):
        return open(os.path.expanduser(source), "rb")
    return io.BytesIO(source) if isinstance(source, bytes) else contextlib.nullcontext(source)


class _Nameless(io.RawIOBase):
    """Hides a stream's name, so that xopen goes by the content. Closing it leaves the stream open."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
