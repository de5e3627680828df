"""For a fault that is told in words: the causes worth testing, likeliest first. A lead is no diagnosis."""

import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import bm25s
import Stemmer

from triton_casebook.checking.registry import rules_in
from triton_casebook.explain.catalogue import ENTRIES, declared
from triton_casebook.explain.entry import NOISE, Entry, filled
from triton_casebook.explain.releases import holds, release_range, resolved
from triton_casebook.explain.results import Lead
from triton_casebook.versions import Version

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG

MOST_LEADS = 3
_LEAST_SCORE = 2.0
_LEAST_SHARE = 0.4  # of the best score
_OF_ITS_KIND, _COMMON = 2.0, 1.0  # added to a score
_FINDINGS_WEIGHT = 0.6  # a finding's page is not written in a reader's words
_SAYS_NOTHING = {
    "triton",
    "tritonserv",
    "server",
    "model",
    "infer",
    "backend",
    "use",
    "issu",
    "problem",
    "get",
    "work",
}
_LEAST_KNOWN = 0.6  # of the words of a text that does not name our subject
_ALIKE = 0.7  # of a text's words, in an entry's example
_FEWEST_ALIKE = 4

# One of these says that a text is about serving models.
_OUR_SUBJECT = re.compile(
    r"triton|tensor(?!board)|onnx|torch(?:script|serve)|vllm|\b(?:bls|llm|trt\w*|grpc|cuda|stub)\b|inferen|\binfer"
    r"|ensemble|decoupled|pbtxt|perf.analyzer|(?:dynamic|sequence).batch|python (?:backend|model)|model\.py"
    r"|model (?:instance|repo|server)|/dev/shm|max_queue|max_batch|instance.group"
)
# So do these, in a text whose other words are ours too: most of them, or all beside only one of these.
_OUR_WORDS = re.compile(
    r"\b(?:model|request|respon[sd]|server|batch|stream|token|gpu|instance|output|input|client|pod|backend"
    r"|latency|throughput|embedding|predict|sequence|chunk|audio|memory)"
)
_OTHER_SUBJECTS = re.compile(
    r"\b(?:postgres\w*|mysql|sql|mongo\w*|kafka|django|rails|wordpress|react|excel|outlook|laptop|phone|printer"
    r"|browser|website|minecraft|netflix|spotify|wi-?fi|e-?mail|git|npm|car|waiter|restaurant|training)\b"
)
_GPU_COMPILER = re.compile(r"triton\.(?:jit|language|runtime|compiler)|triton kernel|\btl\.")


class _Page(NamedTuple):
    text: str
    lead: Lead
    releases: str = ""
    kind: str = ""
    is_common: bool = False

    def score(self, by_words: float, kinds: set[str]) -> float:
        if not self.kind:
            return _FINDINGS_WEIGHT * by_words
        return by_words + (self.kind in kinds) * (_OF_ITS_KIND + _COMMON * self.is_common)


def leads_for(text: str, release: Version | None) -> list[Lead]:
    terms = set(_terms([text])[0])
    alike = list(_alike_messages(terms))
    pages, index, words_of_kinds = _index()
    known = sorted(term for term in terms - _SAYS_NOTHING if term in index.vocab_dict)
    kinds = {kind for kind, words in words_of_kinds.items() if words & terms}
    ours = terms & _SAYS_NOTHING.union(known, *words_of_kinds.values())
    if not (known or kinds) or not _is_about_serving(text.lower(), len(ours) / len(terms)):
        return alike
    by_words = index.get_scores(known) if known else [0] * len(pages)
    scored = [(page.score(score, kinds), page) for score, page in zip(by_words, pages, strict=True)]
    ranked = sorted((each for each in scored if holds(each[1].releases, release)), key=lambda each: -each[0])
    least = max(_LEAST_SCORE, _LEAST_SHARE * ranked[0][0])
    found = [_for_release(page, release) for score, page in ranked[:MOST_LEADS] if score >= least]
    return [*alike, *found][:MOST_LEADS]


def symptoms() -> list[tuple[Lead, str]]:
    """Each with the words in which it is reported."""
    words = (each["words"] for each in declared("symptoms")["symptom"])
    return [(_for_release(page, None), next(words)) for page in _symptoms()]


def _is_about_serving(text: str, share_known: float) -> bool:
    if _GPU_COMPILER.search(text):
        return False
    if _OUR_SUBJECT.search(text):
        return True
    named = len(set(_OUR_WORDS.findall(text)))
    if not named or _OTHER_SUBJECTS.search(text):
        return False
    return share_known >= (_LEAST_KNOWN if named > 1 else 1)


def _for_release(page: _Page, release: Version | None) -> Lead:
    code, cause, test, cure, notebook, source = page.lead
    if page.releases and not release:
        cause = f"{cause} ({release_range(page.releases)})"
    return Lead(
        code, resolved(cause, release), resolved(test, release), resolved(cure, release), notebook, source
    )


def _terms(texts: list[str]) -> Any:
    """A name such as max_queue_size counts by its words."""
    spaced = [text.replace("_", " ") for text in texts]
    stemmer = Stemmer.Stemmer("english")
    return bm25s.tokenize(spaced, stopwords="en_plus", stemmer=stemmer, return_ids=False, show_progress=False)


@cache
def _index() -> tuple[list[_Page], Any, dict[str, set[str]]]:
    pages = [*_symptoms(), *_findings()]
    index = bm25s.BM25(b=0.4)
    index.index(_terms([page.text for page in pages]), show_progress=False)
    return (
        pages,
        index,
        {kind: set(_terms([words])[0]) for kind, words in declared("symptoms")["kinds"].items()},
    )


def _symptoms() -> Iterator[_Page]:
    for each in declared("symptoms")["symptom"]:
        text = " ".join([each["words"], each["words"], each["cause"]])
        lead = Lead(*(each[key] for key in Lead._fields))
        yield _Page(text, lead, each.get("releases", ""), each["kind"], each.get("common", False))


def _findings() -> Iterator[_Page]:
    """The hazards that ``check`` knows, and that no symptom stands for. Its errors have a message."""
    covered = {code for each in declared("symptoms")["symptom"] for code in each.get("rules", ())}
    for rule in rules_in().values():
        if rule.severity == "warning" and rule.code not in covered:
            page = " ".join(rule.page.split("\n\n")[0].replace("`", "").split())
            cause, _, rest = page.partition(". ")
            test = f"triton-casebook check REPOSITORY --triton RELEASE reports {rule.code}."
            cure = rest or "the finding says what to change."
            lead = Lead(rule.code, cause.rstrip("."), test, cure, "07_your_deployment", "docs/findings.md")
            yield _Page(page, lead)


def _alike_messages(terms: set[str]) -> Iterator[Lead]:
    """The one entry whose example has most of the text's words, as for a message that was retyped."""
    entries, examples = _examples()
    shared = [len(terms & each) for each in examples]
    most = max(shared)
    if most >= max(_FEWEST_ALIKE, _ALIKE * len(terms)) and shared.count(most) == 1:
        entry = entries[shared.index(most)]
        cure = filled(entry.fix, {}) or "give explain the whole message, which has several causes."
        test = f"your whole message reads like this one: {' '.join(entry.example.split())}"
        cause = resolved(filled(entry.means, {}), None)
        yield Lead(entry.code, cause, test, resolved(cure, None), entry.notebook, entry.source)


@cache
def _examples() -> tuple[list[Entry], list[set[str]]]:
    entries = [entry for entry in ENTRIES.values() if entry.role != NOISE and entry.means and entry.says]
    return entries, list(map(set, _terms([entry.example for entry in entries])))
