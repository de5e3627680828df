"""The second net, for free text: credentials by their look, their name or their place in a URL."""

import re
from collections.abc import Iterator

SECRET = "<secret>"

# The last word of a name. "tokenizer", "max_tokens" and a language model's "eos_token" are no secrets.
_SECRET_WORD = (
    r"secret|passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd?|pin)|credentials?|authorization|cookie"
    r"|(?:api|access|secret|private|account|license)[_-]?key"
    r"|(?<![be]os_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!end_)(?<!stop_)(?<!mask_)(?<!start_)(?<!max_)token"
)
_SECRET_NAME = re.compile(rf"(?i)(?:{_SECRET_WORD})(?![a-z])")
_ASSIGNED = re.compile(
    r"""(?:\\*+["'])?(?:=|: ?| = )(?:\\*+["'])?(?:(?:Bearer|Basic|Token) )?"""
    r"""(?P<value>[^\s"'`\\,;&<>(){}]{1,2000}+)"""
)
_MENTIONS = ("secret", "pass", "pwd", "credential", "authorization", "cookie", "key", "token")
_LOOKS = re.compile(
    r"(?:hf_[A-Za-z\d]{20,}|gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abps]-[\w-]{20,}"
    r"|sk-(?<![A-Za-z]sk-)[\w-]{30,}|nvapi-[\w-]{20,}|AKIA[A-Z\d]{16}|ASIA[A-Z\d]{16}|AIza[\w-]{35}"
    r"|eyJ(?<![\w-]eyJ)[\w-]{10,}+\.[\w-]{10,}+\.[\w-]*+)"
)
_BEARER = re.compile(r"(?<=Bearer )(?=[A-Za-z]*+[\d._-])[\w.~+/=-]{12,}")
_IN_URL = r"""[^\s"'`<>\\]"""
# A password may hold a slash or an @. A port that is followed by a path is no password.
_USER_OF_URL = re.compile(r"://(?:[^\s/:@\"'<>]{0,200}+:(?!\d++[/?])[^\s\"<>]{1,500}|[^\s/?\"'<>]{1,500})@")
_USER_OF_ADDRESS = re.compile(r"(?<![\w.%/:-])[\w.%-]++:[^\s\"'<>/]{1,200}@(?=[\w.-]++(?::\d|/|\.?(?!\S)))")
_QUERY_TEXT = rf"(?:{_IN_URL}|<secret>|\\u0026)"
_QUERY = re.compile(rf"(?<=[\w/>\]])[?#][\w.%\[\]-]++={_QUERY_TEXT}*(?<![.,;:)\]])")
_BARE_QUERY = re.compile(rf"(://[^\s\"'`?]{{1,500}}+)\?{_QUERY_TEXT}+(?<![.,;:)\]])")
_SWITCH = re.compile(r"(?i)true|false|none|null|yes|no|on|off|auto|default|required|[$<*.].*")
_ORDINARY = re.compile(
    r"[A-Za-z][a-z]{0,11}|[A-Z]{1,5}|(?:[ ,;x\[\]()]{0,3}-?\d{1,10}+(?:\.\d++)?(?:e-?\d++)?)++[\])]?"
    r"|(?i:(?:type_)?(?:b?fp?|u?int|b?float|utf-?|cuda:|gpu:?)\d\d?)"
)
_PART = re.compile(r"[\w.+~-]{8,}+")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).*|(?=.*[a-z])(?=.*[A-Z]{2}).*")


def is_distinctive(name: str, value: str) -> bool:
    """Whether an echo of ``value`` can be hidden wherever it stands, without garbling ordinary text."""
    return not (_SWITCH if _SECRET_NAME.search(name) else _ORDINARY).fullmatch(value)


def secret_parts(value: str) -> Iterator[str]:
    """What may be quoted by itself out of a value that is JSON, a URL or a connection string."""
    yield from (part for part in _PART.findall(value) if _RANDOM.fullmatch(part[:200]))
    yield from (value[start:end] for start, end in _assigned(value))


def without_credentials(text: str) -> str:
    if "@" in text:
        text = _USER_OF_ADDRESS.sub(f"{SECRET}@", _USER_OF_URL.sub(f"://{SECRET}@", text))
    if "?" in text or "#" in text:
        text = _QUERY.sub(lambda found: found[0][0] + SECRET, _BARE_QUERY.sub(rf"\1?{SECRET}", text))
    text = _LOOKS.sub(SECRET, _BEARER.sub(SECRET, text) if "Bearer " in text else text)
    parts, position = [], 0
    for start, end in _assigned(text):
        parts += [text[position:start], SECRET]
        position = end
    return "".join([*parts, text[position:]])


def _assigned(text: str) -> Iterator[tuple[int, int]]:
    """Where the values stand in ``api_key=...`` and ``"password": "..."``."""
    lowered = text.encode("ascii", "replace").lower().decode()  # as long as the text, unlike text.lower()
    ends = sorted(
        {found.end() for word in _MENTIONS for found in re.finditer(rf"{word}[a-z]{{0,6}}", lowered)}
    )
    position = 0
    for end in ends:
        if end >= position and (found := _ASSIGNED.match(text, end)):
            name, value = re.split(r"[^\w-]", lowered[max(end - 40, 0) : end])[-1], found["value"]
            # "unexpected token: foo" and "password: required" are prose.
            is_prose = name in ("token", "pass") or text[end : found.start("value")] == ": "
            is_secret = _RANDOM.fullmatch(value[:200]) and len(value) >= 8 if is_prose else True
            if is_secret and re.search(rf"(?:{_SECRET_WORD})$", name) and not _SWITCH.fullmatch(value):
                position = found.end()
                yield found.span("value")
