"""A file gives the same text, however it was encoded, packed or named."""

import bz2
import gzip
import io
import lzma

import pytest
from xopen import xopen

from triton_casebook.errors import CasebookError
from triton_casebook.view.decoding import BLOCK, EndsEarly, decode, read_text, text_blocks

TEXT = "".join(f"{number},naïve 文字\r\n" for number in range(40_000))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_content_decides_and_not_the_name(tmp_path, pack, encoding):
    data = pack(TEXT.encode(encoding))
    (file := tmp_path / "log.gz").write_bytes(data)
    with file.open("rb") as stream:
        for source in (data, file, stream):
            blocks = list(text_blocks(source, "log"))
            assert "".join(blocks) == TEXT and max(map(len, blocks)) <= BLOCK
        assert not stream.closed
    assert read_text(file, "log", 2**21) == TEXT


def test_zstd_is_read(tmp_path):
    with xopen(tmp_path / "log.zst", "wb", threads=0) as file:
        file.write(TEXT.encode())
    assert read_text(tmp_path / "log.zst", "log", 2**21) == TEXT


def test_what_precedes_a_cut_is_kept():
    blocks = []
    with pytest.raises(EndsEarly, match="log: it is cut off"):
        blocks.extend(text_blocks(gzip.compress(TEXT.encode())[:-100], "log"))
    assert len("".join(blocks)) > 0.99 * len(TEXT)


def test_what_cannot_be_read_says_why(tmp_path):
    with pytest.raises(CasebookError, match="Cannot read log: No such file"):
        read_text(tmp_path / "absent", "log", 2**20)
    with pytest.raises(CasebookError, match="Cannot unpack log"):
        read_text(b"\x1f\x8b" + b"damaged" * 9, "log", 2**20)
    endless = io.BytesIO(bytes(2**24))
    with pytest.raises(CasebookError, match="limit of 1 MiB"):
        read_text(endless, "log", 2**20)
    assert endless.tell() < 2**21


def test_bytes_that_are_not_utf8_can_survive():
    text, encoding = decode(b"\xef\xbb\xbfcaf\xe9", "surrogateescape")
    assert (text.encode(errors="surrogateescape"), encoding) == (b"caf\xe9", "utf-8")
