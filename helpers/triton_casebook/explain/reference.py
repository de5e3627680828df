"""The pages of the reference. ``python -m triton_casebook.explain.reference docs`` writes them."""

import re
import sys
from collections import Counter
from pathlib import Path

from triton_casebook.explain.catalogue import ENTRIES, TOPICS, Topic
from triton_casebook.explain.entry import BROAD, CONSEQUENCE, NOISE, Entry
from triton_casebook.explain.leads import symptoms
from triton_casebook.explain.reader import explain
from triton_casebook.explain.results import EVIDENCE
from triton_casebook.explain.spelling import spelt

_ROLES = {
    BROAD: "Reported only when nothing more exact is found.",
    CONSEQUENCE: "Reported only when its cause is not in the text.",
    NOISE: "Not reported when the server carried on.",
}
_SYMPTOMS = "Faults with no message"
_BACK = "[All topics](../errors.md). This page is generated from the catalogue."
# Markdown would make a link of an address, and bold type of __name__.
_LITERAL = re.compile(r"""([^\s("'`]*(?:://|www\.|\w@\w|__)(?:[^\s`]*[^\s.,;:)"'`])?)""")


def reference_pages() -> dict[str, str]:
    """By their path under docs/."""
    pages = {"errors.md": _index(), "errors/symptoms.md": _symptoms()}
    pages |= {f"errors/{topic.name}.md": _topic(topic) for topic in TOPICS}
    return {path: "\n".join(lines) + "\n" for path, lines in pages.items()}


def wordings(entry: Entry) -> list[str]:
    return list(dict.fromkeys(form for wording in entry.wordings for form in spelt(wording.source)))


def _index() -> list[str]:
    counts = Counter(entry.evidence for entry in ENTRIES.values())
    return [
        "# Error messages",
        "",
        f"The {len(ENTRIES)} errors that [`explain`](explain.md) knows. It uses your own values.",
        "To search these pages in a checkout, run `grep -ri 'a few words' docs/errors`.",
        "",
        "| Topic | Entries |",
        "|---|---|",
        *(f"| [{topic.title}](errors/{topic.name}.md) | {len(topic.entries)} |" for topic in TOPICS),
        f"| [{_SYMPTOMS}](errors/symptoms.md) | {len(symptoms())} |",
        "",
        "Names and numbers in the examples are changed. The readings are model-written. An entry's source",
        "has one of its wordings; only a live entry has had its reading tested too.",
        "",
        "| Evidence | Entries | Meaning |",
        "|---|---|---|",
        *(f"| {kind} | {counts[kind]} | {text[0].upper()}{text[1:]} |" for kind, text in EVIDENCE.items()),
    ]


def _topic(topic: Topic) -> list[str]:
    return [f"# {topic.title}", "", _BACK, *(line for entry in topic.entries for line in _section(entry))]


def _section(entry: Entry) -> list[str]:
    (found,) = explain(entry.example).diagnoses
    lines = ["", f"## {entry.code}", "", "```text", entry.example, "```", ""]
    lines += [_text(" ".join([f"{found.summary.rstrip('.')}.", *found.remarks])), ""]
    if found.candidates[1:]:
        lines += [
            _text(f"- {each.meaning}. Test: {each.test} Fix: {each.change}") for each in found.candidates
        ]
    else:
        lines.append(f"**Next:** {_text(found.next_step)}")
    if forms := wordings(entry):
        lines += ["", f"Wordings: {', '.join(map(_code, forms))}"]
    sources = _sources(entry.source, [each.notebook for each in found.candidates])
    return [*lines, "", f"Evidence: {entry.evidence}. {sources} {_ROLES.get(entry.role, '')}".rstrip()]


def _symptoms() -> list[str]:
    lines = [f"# {_SYMPTOMS}", "", f"Each is a lead: a possible cause, and the test that tells. {_BACK}"]
    for lead, words in symptoms():
        lines += ["", f"## {lead.code}", "", f"Reported as: {_text(words)}.", ""]
        lines += [
            f"- {name}: {_text(text)}"
            for name, text in [("Cause", f"{lead.cause}."), ("Test", lead.test), ("Cure", lead.cure)]
        ]
        lines += ["", _sources(lead.source, [lead.notebook])]
    return lines


def _sources(source: str, notebooks: list[str]) -> str:
    label = re.sub(r"^https://github.com/|blob/\w+/|[?#].*", "", source)
    where = f"[{_text(label)}]({source})" if source.startswith("https://") else _code(source)
    links = (f"[{each[:2]}](../../notebooks/{each}.ipynb)" for each in dict.fromkeys(notebooks))
    return f"Source: {where}. Notebook {', '.join(links)}."


def _code(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def _text(text: str) -> str:
    """Escaped for Markdown. An underscore inside a word means nothing there, and stays searchable."""
    parts = _LITERAL.split(text)
    parts[::2] = [re.sub(r"[\\*<>$`]|(?<![A-Za-z0-9_])_|\](?=\()", r"\\\g<0>", each) for each in parts[::2]]
    parts[1::2] = map(_code, parts[1::2])
    return "".join(parts)


if __name__ == "__main__":
    for name, page in reference_pages().items():
        (Path(sys.argv[1]) / name).write_text(page, "utf-8")
