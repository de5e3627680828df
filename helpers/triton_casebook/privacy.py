"""Keep secrets, local paths and host names out of whatever is stored or shared."""

import os
import re
from pathlib import Path

_hidden: dict[str, str] = {}


def hide(text: str, placeholder: str = "<secret>") -> None:
    """From now on, ``scrub`` writes ``placeholder`` for ``text``."""
    if len(text) >= 4:  # anything shorter would match ordinary words
        _hidden[text] = placeholder


def scrub(text: str) -> str:
    """``text`` without anything hidden, the home folder or the working folder."""
    folders = {os.path.join(Path.home(), ""): "~/", os.path.join(Path.cwd(), ""): "./"}
    places = {folder: short for folder, short in folders.items() if len(folder) > 5}
    for secret, placeholder in sorted({**places, **_hidden}.items(), key=lambda item: -len(item[0])):
        text = text.replace(secret, placeholder)
    # gRPC's connection errors quote the address that a host name led to.
    return re.sub(r"\bipv[46]:(?!127\.|\[::1\]|%5B::1)[\w.:%\[\]]+:\d+", "<server>", text)
