"""The stored-run format. docs/runs.md describes it."""

import contextlib
import csv
import dataclasses
import gzip
import hashlib
import io
import json
import os
import re
import secrets
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import keep, scrub, scrub_values, shareable_config
from triton_casebook.runs.examination import Examination
from triton_casebook.runs.migration import from_version_1
from triton_casebook.runs.provenance import describe
from triton_casebook.runs.record import Record
from triton_casebook.runs.run import Run
from triton_casebook.runs.trial import Trial, UnreadHistory
from triton_casebook.view.conclusion import Question

if TYPE_CHECKING:
    import pandas as pd

FORMAT, FORMAT_VERSION = "triton-casebook-run", 2
MANIFEST = "run.json"
_CUT_SHORT = Question("the rest of the run", "failed", "the run was cut short, or is still going on")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, zlib.error, csv.Error)
_TRIAL_FIELDS = [each.name for each in dataclasses.fields(Trial) if each.name != "history"]
_GUARD = "'"
# Keys and columns whose values are names and codes, not free text.
_STRUCTURE = {
    *("name", "role", "unit", "outcome", "status", "kind", "digest", "returned", "answer"),
    *("version", "code", "severity", "model", "tensors", "subsets"),
}
_TELLING = ("outcome", "detail", "status", "kind")  # the columns from which a trial's result follows
_FIRST_TRIAL_FIELDS = (
    *("name", "role", "unit", "server", "facts", "cost", "seconds"),
    *("is_race", "expected", "doubt", "failure", "not_run"),
)


def runs_dir() -> Path:
    """Where new runs go: ``TRITON_CASEBOOK_RUNS``, or ``casebook-runs`` in the current folder."""
    return Path(os.environ.get("TRITON_CASEBOOK_RUNS") or "casebook-runs").expanduser().absolute()


def new_folder(name: str) -> Path:
    """A dated path among the runs that nothing uses yet."""
    return runs_dir() / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug(name)}-{secrets.token_hex(3)}"


class RunWriter:
    """Writes one run to a new folder, as often as it changes. The folder opens at every moment."""

    def __init__(self, run: Record, has_our_configs: bool = False) -> None:
        """Only the configs of our own cases are stored with their parameters and comments."""
        self._run, self._has_our_configs = run, has_our_configs
        self._folder = new_folder(run.case)
        self._histories: dict[Trial, dict[str, Any]] = {}
        self._written: set[str] = set()

    def save(self, is_whole: bool = True) -> Path:
        """Until it is saved as whole, whoever opens it is told that it was cut short."""
        try:
            self._save(is_whole)
        except OSError as error:
            raise CasebookError(
                f"{error.strerror}: cannot store the run in {self._folder.parent}. "
                "Make room, or choose another folder with TRITON_CASEBOOK_RUNS."
            ) from None
        self._run.folder = self._folder
        return self._folder

    def _save(self, is_whole: bool) -> None:
        run = self._run
        questions = [*run.questions, *([] if is_whole else [_CUT_SHORT])]
        models = [Path(name).stem for name in run.files if name.startswith("configs/")]
        keep(run.subject, *models)
        configs = {  # first, since a history or a log may quote one
            name: text if self._has_our_configs else shareable_config(text, models)
            for name, text in run.files.items()
            if name.startswith("configs/")
        }
        self._histories = {
            trial: self._histories.get(trial) or self._put_history(trial) for trial in run.trials
        }
        files = {
            name: self._put(
                name,
                (configs[name] if name in configs else _scrubbed_file(name, text)).encode(errors="replace"),
            )
            for name, text in run.files.items()
        }
        trials = [
            {**_scrubbed({key: getattr(trial, key) for key in _TRIAL_FIELDS}), "history": history}
            for trial, history in self._histories.items()
        ]
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "kind": run.kind,
            "case": run.case,
            "verdict": dataclasses.replace(run, questions=questions).verdict,
            "provenance": run.provenance,
            "timings": run.timings,
            "subject": run.subject,
            "findings": _scrubbed(run.findings),
            "notes": _scrubbed(run.notes),
            "questions": _scrubbed([dataclasses.asdict(each) for each in questions]),
            **({"counters": run.counters} if isinstance(run, Examination) else {}),
            "trials": trials,
            "files": files,
        }
        _replace(self._folder / MANIFEST, json.dumps(manifest, indent=1, default=_plain).encode())
        current = {entry["path"] for entry in (*self._histories.values(), *files.values())}
        for path in self._written - current:
            (self._folder / path).unlink(missing_ok=True)
        self._written = current

    def _put(self, name: str, content: bytes) -> dict[str, str]:
        # Content is never rewritten under one name, so the last manifest stays valid until it is replaced.
        digest = hashlib.sha256(content).hexdigest()
        folder, _, file = name.rpartition("/")
        stem, dot, suffix = file.partition(".")
        path = f"{slug(folder) or 'files'}/{slug(stem)}-{digest[:6]}{dot}{slug(suffix)}"
        if path not in self._written:
            _replace(self._folder / path, content)
            self._written.add(path)
        return {"path": path, "sha256": digest}

    def _put_history(self, trial: Trial) -> dict[str, Any]:
        table = trial.history.copy()
        columns = {}
        for name in table:
            is_text = table[name].dtype.kind not in "biuf"
            columns[name] = "str" if is_text else str(table[name].dtype)
            if is_text:
                texts = table[name].astype(object).fillna("").astype(str)
                table[name] = texts.map({text: _cell(name, text) for text in texts.unique()})
        text = table.to_csv(index=False, lineterminator="\r\n").encode(errors="replace")
        return {
            **self._put(
                f"histories/{slug(trial.name).replace('.', '-')}.csv.gz", gzip.compress(text, 3, mtime=0)
            ),
            "columns": columns,
            "guarded": True,
        }


def read_run(folder: str | Path) -> Record:
    """Open a stored run. It needs no server, and runs no code from the folder."""
    root = Path(folder).expanduser().absolute()
    root = root.parent if root.name == MANIFEST else root
    if not (root / MANIFEST).is_file():
        raise CasebookError(f"{folder} is not a stored run: it has no {MANIFEST}. Give one run's folder.")
    with _naming_damage(folder):
        manifest = json.loads((root / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError(f"{MANIFEST} is of another format")
        if manifest["format_version"] > FORMAT_VERSION:
            raise CasebookError(
                f"{folder} is in run format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade triton-casebook to open it."
            )
        files = {name: _get(root, entry).decode() for name, entry in manifest["files"].items()}
        if manifest["format_version"] == 1:
            manifest = from_version_1(manifest, files)
        fields = {
            key: manifest[key] for key in ("case", "provenance", "timings", "subject", "findings", "notes")
        }
        fields |= {
            "files": files,
            "folder": root,
            "trials": [_trial(root, each) for each in manifest["trials"]],
        }
        fields["questions"] = [Question(**each) for each in manifest["questions"]]
        is_probe = manifest["kind"] == Examination.kind
        run = Examination(**fields, counters=dict(manifest["counters"])) if is_probe else Run(**fields)
        # A field of the wrong type should fail here, not on display.
        describe(run.provenance), run.card()
        for finding in run.findings:
            [*finding.get("tensors", ()), *finding.get("steps", ()), *map(list, finding.get("subsets", ()))]
    return run


@contextlib.contextmanager
def _naming_damage(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = f"{error} is missing from {MANIFEST}" if isinstance(error, KeyError) else error
        raise CasebookError(f"The run in {folder} is damaged: {cause}. Get a complete copy of it.") from None


def _trial(root: Path, stored: dict[str, Any]) -> Trial:
    """A field that is newer than the run takes its default. One that we do not know is skipped."""
    keys = {*_FIRST_TRIAL_FIELDS, *(key for key in _TRIAL_FIELDS if key in stored)}
    return Trial(history=_history(root, stored["history"]), **{key: stored[key] for key in sorted(keys)})


def _get(root: Path, entry: dict[str, Any]) -> bytes:
    path = root / entry["path"]
    if not path.resolve().is_relative_to(root.resolve()) or not path.is_file():
        raise ValueError(f"{entry['path']} is not in the folder")
    content = path.read_bytes()
    # Git on Windows may have changed the line ends of a config or a log.
    for candidate in (content, content.replace(b"\r\n", b"\n")):
        if hashlib.sha256(candidate).hexdigest() == entry["sha256"]:
            return candidate
    raise ValueError(f"{entry['path']} does not match its checksum")


def _history(root: Path, entry: dict[str, Any]) -> UnreadHistory:
    packed = _get(root, entry)
    text = gzip.decompress(packed).decode()
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # an error may quote a whole request
    rows = csv.reader(io.StringIO(text, newline=""))
    header = next(rows, [])
    texts: dict[str, list[str]] = {name: [] for name in _TELLING if name in header}
    places = [(header.index(name), column) for name, column in texts.items()]
    guard = _GUARD if entry.get("guarded") else ""
    for row in rows:
        for place, column in places:
            column.append(row[place].removeprefix(guard))

    def read() -> "pd.DataFrame":
        with _naming_damage(root):
            return _table(packed, entry)

    return UnreadHistory(texts, read)


def _table(packed: bytes, entry: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    types = {name: str if kind == "str" else kind for name, kind in entry["columns"].items()}
    floats = {name: kind for name, kind in types.items() if kind == "float64"}
    table = pd.read_csv(
        io.BytesIO(gzip.decompress(packed)),
        dtype=types | dict.fromkeys(floats, object),  # the CSV parser of pandas 2 loses their last digits
        keep_default_na=False,
        na_values={name: [""] for name, kind in types.items() if kind is not str},
    ).astype(floats)
    if entry.get("guarded"):
        for name in (name for name, kind in types.items() if kind is str):
            table[name] = table[name].str.removeprefix(_GUARD)
    return table


def _cell(column: str, text: str) -> str:
    """A history's text as it is stored. A spreadsheet must not take a server's words for a formula."""
    text = (text if column in _STRUCTURE else scrub(text)).replace("\0", "")
    is_risky = text.startswith((_GUARD, "\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return _GUARD + text if is_risky else text


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _scrubbed(value: Any) -> Any:
    return scrub_values(value, _STRUCTURE)


def _scrubbed_file(name: str, text: str) -> str:
    """JSON must still parse, so only its strings count as free text."""
    if name.endswith(".json"):
        with contextlib.suppress(ValueError):
            return json.dumps(_scrubbed(json.loads(text)), indent=1)
    return scrub(text)


def _plain(value: Any) -> Any:
    return value.tolist()  # numpy scalars and arrays


def slug(text: str) -> str:
    """A file name that every system accepts."""
    return re.sub(r"[^a-z0-9_.]+", "-", text.lower())[:60].strip("-.")
