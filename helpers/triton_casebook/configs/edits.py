"""Small changes to a config's text. Everything outside a change, comments included, stays as it was."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from google.protobuf import text_encoding

from triton_casebook.configs.flow import Step
from triton_casebook.configs.model import MapEntry
from triton_casebook.configs.source import Source
from triton_casebook.configs.syntax import Block, Field


class Edit(NamedTuple):
    start: int
    end: int
    text: str


Editor = Callable[[Source], list[Edit]]


def apply(source: Source, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source.text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, source.text[position:]])


def quoted(text: str) -> str:
    return f'"{text_encoding.CEscape(text, as_utf8=True)}"'


def rename(entry: MapEntry, tensor: str) -> Edit:
    value = entry.block and entry.block.scalar("value")
    assert value, "only an entry with a value is renamed"
    return Edit(value.start, value.end, quoted(tensor))


def add_steps(source: Source, steps: Iterable[tuple[str, Step]], first: bool = False) -> Edit:
    """Add ``(comment, step)`` pairs after the other steps, or before them."""
    lines = []
    for comment, step in steps:
        lines += [f"# {comment}", "step {", f"  model_name: {quoted(step.model)}", "  model_version: -1"]
        for side, mapping in (("input", step.reads), ("output", step.writes)):
            lines += [f"  {side}_map {{ key: {quoted(k)} value: {quoted(v)} }}" for k, v in mapping.items()]
        lines.append("}")
    return _insert(source, source.root.blocks("ensemble_scheduling")[0], lines, first)


def swap_with_first(source: Source, index: int) -> list[Edit]:
    """Exchange two steps. No edits if that would part a step from a comment beside it."""
    schedule = source.root.blocks("ensemble_scheduling")[0]
    steps = schedule.blocks("step")
    starts, ends = [schedule.start, *(s.end for s in steps)], [*(s.start for s in steps), schedule.end]
    if any("#" in source.text[starts[gap] : ends[gap]] for gap in (0, 1, index, index + 1)):
        return []
    pair = steps[0], steps[index]
    return [Edit(old.start, old.end, source.text[new.start : new.end]) for old, new in (pair, pair[::-1])]


def preserve_ordering(source: Source) -> list[Edit]:
    for batcher in source.root.blocks("dynamic_batching"):
        return [_set(source, batcher, "preserve_ordering", "true")]
    newline, end = _newline(source), len(source.text)
    gap = "" if source.text.endswith("\n") else newline
    return [Edit(end, end, f"{gap}dynamic_batching {{ preserve_ordering: true }}{newline}")]


def one_instance(source: Source) -> list[Edit]:
    """Keep the first group that gets requests, with one instance on one device."""
    groups = source.root.blocks("instance_group")
    if not groups:
        return []
    kept = next(
        (group for group in groups if _word(group, "passive") not in ("true", "True", "1")), groups[0]
    )
    changes = [_set(source, kept, "count", "1")]
    gpus = [field for field in kept.fields if field.name == "gpus" and field.items]
    if len(kept.items("gpus")) > 1:
        changes.append(Edit(gpus[0].start, gpus[0].end, f"gpus: [ {_word(kept, 'gpus')} ]"))
        changes += [_removal(source, field) for field in gpus[1:]]
    elif not gpus and _word(kept, "kind") == "KIND_GPU":
        changes.append(_insert(source, kept, ["gpus: [ 0 ]"], first=True))
    for field in source.root.fields:
        if field.name == "instance_group" and not any(item is kept for item in field.items):
            changes.append(_removal(source, field))
        elif field.name == "instance_group":
            changes += [Edit(field.items[0].start, kept.start, ""), Edit(kept.end, field.items[-1].end, "")]
    return changes


def without(source: Source, path: Sequence[str | int]) -> list[Edit]:
    """Remove the field at the end of ``path``, wherever it stands."""
    blocks = [source.root]
    for name in path[:-1]:
        if isinstance(name, str):
            blocks = [inner for block in blocks for inner in block.blocks(name)]
    return [_removal(source, field) for block in blocks for field in block.fields if field.name == path[-1]]


def _word(block: Block, name: str) -> str:
    value = block.scalar(name)
    return value.text if value else ""


def _set(source: Source, block: Block, name: str, word: str) -> Edit:
    if value := block.scalar(name):
        return Edit(value.start, value.end, word)
    return _insert(source, block, [f"{name}: {word}"], first=False)


def _removal(source: Source, field: Field) -> Edit:
    """A field that has its lines to itself takes them along."""
    text = source.text
    line_start = text.rfind("\n", 0, field.start) + 1
    rest = re.compile(r"[ \t\r]*\n").match(text, field.end)
    if rest and not text[line_start : field.start].strip():
        return Edit(line_start, rest.end(), "")
    return Edit(field.start, field.end, "")


def _newline(source: Source) -> str:
    return "\r\n" if "\r\n" in source.text else "\n"


def _indent(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _insert(source: Source, block: Block, lines: list[str], first: bool) -> Edit:
    """Put whole lines at the start or the end of a block, indented like its fields."""
    text, newline = source.text, _newline(source)
    outer = _indent(text, block.start)
    inner = _indent(text, block.fields[0].start) if block.fields else outer
    body = "".join(f"{inner if inner != outer else outer + '  '}{line}{newline}" for line in lines)
    if first:
        rest = re.compile(r"[ \t\r]*(#[^\n]*)?\n").match(text, block.start + 1)
        at = rest.end() if rest else block.start + 1
        return Edit(at, at, body if rest else newline + body)
    closer = block.end - 1
    line_start = text.rfind("\n", 0, closer) + 1
    if text[line_start:closer].strip():
        return Edit(closer, closer, newline + body + outer)
    return Edit(line_start, line_start, body)
