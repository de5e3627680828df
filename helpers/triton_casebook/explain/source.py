"""Any log as a stream of text blocks of bounded size."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from triton_casebook.errors import CasebookError
from triton_casebook.view import decoding

MOST_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Logs:
    """Several files, read one after the other as ``cat`` would give them."""

    paths: Sequence[os.PathLike[str]]


Source = str | bytes | os.PathLike[str] | Logs | IO[Any] | Iterable[str] | Iterable[bytes]

_NEEDS_A_PROGRAM = {
    "PK\x03\x04": "unzip -p",
    "\x1f\ufffd\x08": "zcat",
    '\x04"M\x18': "lz4cat",
    "7z\ufffd\ufffd'": "7z x -so",
}


def text_blocks(source: Source, unread: list[CasebookError]) -> Iterator[str]:
    """A file that cannot be read to its end is added to ``unread``, and hides none of the others."""
    sources = source.paths if isinstance(source, Logs) else [source]
    _refuse_more(sum(os.path.getsize(path) for path in map(_plain_file, sources) if path))
    size, block = 0, "\n"
    for part, name in (part for each in sources for part in _parts(each, unread)):
        if not block.endswith("\n"):
            yield (block := "\n")
        try:
            for block in _blocks(part, name):
                _refuse_more(size := size + len(block))
                yield block
        except CasebookError as error:
            _refuse_more(size)
            unread.append(error)


def _refuse_more(size: int) -> None:
    if size > MOST_BYTES:
        raise CasebookError(
            f"This log is larger than the limit of {MOST_BYTES // 2**30} GiB. Give its start (head -c 1G) "
            "for a model that did not load, or else its end (tail -c 1G)."
        )


def _plain_file(source: Any) -> str | None:
    path = os.path.expanduser(source) if isinstance(source, os.PathLike) else None
    return path if path and os.path.isfile(path) else None


def _parts(source: Any, unread: list[CasebookError]) -> Iterator[tuple[Any, str]]:
    """The source, or the members of a zip file, each with its name."""
    name = f"the log {source}" if isinstance(source, os.PathLike) else "the log"
    file = _zip_file(source)
    if file is None:
        yield source, name
        return
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        unread.append(CasebookError(f"Cannot unpack {name}: {error}. Copy it again."))
        return
    with archive:
        for member in archive.infolist():
            try:
                yield archive.open(member), f"{member.filename} in {name}"
            except (RuntimeError, zipfile.BadZipFile) as error:  # it has a password, or is damaged
                unread.append(CasebookError(f"Cannot unpack {member.filename} in {name}: {error}."))


def _zip_file(source: Any) -> Any:
    file = io.BytesIO(source) if isinstance(source, bytes) else _plain_file(source)
    if isinstance(source, io.BufferedIOBase) and source.seekable():
        place = source.tell()
        is_zip = zipfile.is_zipfile(source)
        source.seek(place)
        return source if is_zip else None
    return file if file and zipfile.is_zipfile(file) else None


def _blocks(source: Any, name: str) -> Iterator[str]:
    """Blocks, and not lines, since a line may have no end."""
    if isinstance(source, str):
        yield from (source[at : at + decoding.BLOCK] for at in range(0, len(source), decoding.BLOCK))
    elif isinstance(source, io.TextIOBase):
        yield from iter(lambda: source.read(decoding.BLOCK), "")
    elif isinstance(source, bytes | os.PathLike) or hasattr(source, "readinto"):
        for number, block in enumerate(decoding.text_blocks(source, name)):
            for start, command in _NEEDS_A_PROGRAM.items():
                if number == 0 and block.startswith(start):
                    raise CasebookError(
                        f"Cannot unpack {name}. Run: {command} FILE | triton-casebook explain -"
                    )
            yield block
    elif isinstance(source, Iterable):
        yield from _joined(source)
    else:
        raise CasebookError(f"Give text, bytes, a path, a file or lines, not {type(source).__name__}.")


def _joined(lines: Iterable[Any]) -> Iterator[str]:
    held = io.StringIO()
    for line in lines:
        text = decoding.decode(line)[0] if isinstance(line, bytes) else str(line)
        held.write(text if text.endswith("\n") else text + "\n")
        if held.tell() >= decoding.BLOCK:
            yield from _blocks(held.getvalue(), "")
            held = io.StringIO()
    yield from _blocks(held.getvalue(), "")
