"""The folder of a report. Only files that an earlier report wrote are ever replaced or removed."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from triton_casebook.errors import CasebookError
from triton_casebook.view.page import is_our_page, require_replaceable

MANIFEST = "report.json"
_FORMAT = "triton-casebook-report"


def require_usable(folder: Path, pages: Iterable[str]) -> None:
    """Raise unless ``pages`` can go into ``folder``: a new one, an empty one or an earlier report."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise CasebookError(f"{nearest} is not a folder that you can write to. Choose another --out.")
    if folder.is_dir() and any(folder.iterdir()) and _earlier_pages(folder) is None:
        raise CasebookError(f"{folder} is not empty and is not a report. Choose a new or empty folder.")
    for name in pages:
        require_replaceable(folder / name)


def publish(folder: Path, pages: Mapping[str, str], summary: Mapping[str, Any]) -> None:
    """Write every file under a draft name, and only then put them in place."""
    require_usable(folder, pages)
    obsolete = set(_earlier_pages(folder) or ()) - set(pages)
    manifest = json.dumps({"format": _FORMAT, "pages": list(pages), **summary}, indent=2)
    drafts = {}
    try:
        for name, text in {MANIFEST: manifest, **pages}.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".{target.name}.{os.getpid()}.part")
            drafts[target].write_text(text, encoding="utf-8", errors="replace")
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            (folder / "docs").rmdir()  # if a failure left it empty
    for name in obsolete:
        page = folder / name
        if page.resolve().is_relative_to(folder.resolve()) and is_our_page(page):
            page.unlink()


def _earlier_pages(folder: Path) -> list[str] | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == _FORMAT:
            return [str(name) for name in manifest["pages"]]
    return None
