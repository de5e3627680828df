"""CSV and its relatives, and a number on each line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals.records import BARE, MOST_RESPONSES, Records, require_few_enough

_DELIMITERS = ",;\t| "
_SAMPLE_ROWS = 200
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_FILLED_LINE = re.compile(r"\S[^\n]*+")
_NUMBER = re.compile(r"\s*+[+-]?\d++(?:[.,]\d*+)*+(?:[eE][+-]?\d++)?\s*+")
_GROUPED = re.compile(r"[+-]?(?:0|[1-9]\d{0,2}(?:,\d{3})*+)")
_RULE = re.compile(r"[\s|+:=-]*[=-]{3}[\s|+:=-]*")  # under the header of a Markdown or SQL table
_ERROR = re.compile(r"(?i)[\w.]{0,80}(?:error|exception): |curl: |Traceback ")
_TOTALS = ("Total", "TOTAL", "Grand Total", "Sum")


def from_table(text: str, name: str) -> Records:
    if text.count("\n") > MOST_RESPONSES:
        filled = sum(1 for _ in islice(_FILLED_LINE.finditer(text), MOST_RESPONSES + _SAMPLE_ROWS + 1))
        require_few_enough(filled - _SAMPLE_ROWS, name)  # the titles and the header are not yet known
    delimiter, width = _dialect(text)
    records = Records(name, "line")
    quoting = csv.QUOTE_MINIMAL
    if '"' in text and _has_stray_quotes(text, delimiter, width):
        quoting = csv.QUOTE_NONE
        records.notes.append("Its quotes do not pair as CSV's do, so each line was read as one row.")
    try:
        _add_rows(_rows(text, delimiter, quoting), width, delimiter, records)
    except csv.Error as error:
        raise CasebookError(f"{name} cannot be read as CSV: {error}. Save it as JSON Lines.") from None
    return records


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))  # a StringIO would copy it, four bytes a letter


def _rows(text: str, delimiter: str, quoting: int) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the line on which it begins."""
    lines = (line.strip(" \n") for line in _lines(text)) if delimiter == " " else _lines(text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]
    ends = ' \t\xa0"' if quoting == csv.QUOTE_NONE else None
    line = 1
    for cells in reader:
        yield line, [cell.strip(ends) for cell in cells]
        line = reader.line_num + 1


def _has_stray_quotes(text: str, delimiter: str, width: int) -> bool:
    """A token that starts with a quote, written with no CSV writer, swallows the rows up to the next."""
    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            for cell in (cell for cell in cells if "\n" in cell):
                swallowed = (line.split(delimiter) for line in cell.split("\n")[1:])
                if any(len(row) >= width and any(map(_NUMBER.fullmatch, row)) for row in swallowed):
                    return True
                if cell.startswith(delimiter) and _NUMBER.fullmatch(cell.split("\n")[0].split(delimiter)[1]):
                    return True  # the quote was a token, and the rest of its own row follows
    except csv.Error:
        return True
    return False


def _add_rows(rows: Iterator[tuple[int, list[str]]], width: int, delimiter: str, records: Records) -> None:
    header: list[str] = []
    names = _column_names(header, width)
    totals_line, has_begun = None, False
    for line, cells in rows:
        if not any(cells):
            continue
        has_number = any(map(_NUMBER.fullmatch, cells))
        is_remark = cells[0].startswith(("sep=", "# ", "//")) or (cells[0] == "#" and delimiter == " ")
        if is_remark and (len(cells) != width or (not has_number and (has_begun or header or width == 1))):
            records.passed_over["of comment"] += 1
        elif not has_number and _ERROR.match(cells[0]):
            records.unread(line, delimiter.join(cells), "is an error")
        elif cells == header or (not has_number and not has_begun and _RULE.fullmatch("".join(cells)[:200])):
            continue
        elif not has_begun and not has_number and _may_be_the_header(cells, header, width):
            records.passed_over["of title"] += bool(header)
            header = cells
            has_index = delimiter == " " and len(header) == width - 1  # as pandas and R print a table
            names = _column_names([""] * has_index + header, width)
        elif any(cells[len(names) :]):
            has_begun = True
            records.unread(line, delimiter.join(cells), f"has more than {len(names)} cells")
        else:
            has_begun = True
            if cells[0] in _TOTALS and not any(cell and not _NUMBER.fullmatch(cell) for cell in cells[1:]):
                totals_line = line
            records.add(line, {name: cell for name, cell in zip(names, cells, strict=False) if cell})
    if records.places and records.places[-1] == totals_line:
        raise CasebookError(f"Line {totals_line} of {records.name} looks like a row of totals. Remove it.")


def _may_be_the_header(cells: list[str], header: list[str], width: int) -> bool:
    """Titles may stand above the header. They fill one cell, or fewer than the header does."""
    filled = sum(map(bool, header))
    return sum(map(bool, cells)) > filled or filled == 1 or (len(cells) == width != len(header))


def _column_names(header: list[str], width: int) -> list[str]:
    if not header and width == 1:
        return [BARE]
    names: dict[str, None] = {}
    for index in range(max(width, len(header))):
        name = header[index] if index < len(header) else f"column {index + 1}"
        names[f"column {index + 1}" if name in names else name] = None
    return list(names)


def _dialect(text: str) -> tuple[str, int]:
    """The delimiter that gives most of the first rows one width above 1, and that width."""
    lines = [line.strip(" \n") for line in islice(filter(str.strip, _lines(text)), _SAMPLE_ROWS)]
    if _is_one_column_with_thousands(lines):
        return "\t", 1
    best, most_rows = (",", 1), len(lines) / 2
    for delimiter in _DELIMITERS:
        rows = (
            next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)) for line in lines
        )
        widths = Counter(len(row) for row in rows if len(row) > 1)
        for width, count in widths.most_common(1):
            if count > most_rows and (delimiter != " " or best[1] == 1):
                best, most_rows = (delimiter, width), count
    return best


def _is_one_column_with_thousands(lines: list[str]) -> bool:
    """``1,001`` may also be two cells, unless a line has no comma, or a zero follows one."""
    has_header = bool(lines) and "," not in lines[0] and not _GROUPED.fullmatch(lines[0])
    numbers = lines[has_header:]
    is_telling = has_header or any("," not in line or ",0" in line for line in numbers)
    return is_telling and all(map(_GROUPED.fullmatch, numbers))
