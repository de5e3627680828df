"""What a Python model's own environment holds. An archive is listed, never unpacked, and nothing is run."""

import os
import re
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import is_placeholder

KEY = "EXECUTION_ENV_PATH"
MODEL_FOLDER = "$$TRITON_MODEL_DIRECTORY"
STUB = "triton_python_backend_stub"
MOST_ENTRIES, MOST_BYTES = 1_000_000, 32 * 1024**3

_PACKAGE = re.compile(r"lib(?:64)?/python(\d)\.(\d{1,2})/site-packages(?:/([^/]+))?")
_HOOK = re.compile(r"etc/conda/activate\.d/[^/]+\.sh")
_EXPORT = re.compile(rb"^[ \t]*export[ \t]+([A-Za-z_]\w*)=", re.MULTILINE)
_USUAL_EXPORTS = re.compile(r"PATH|PS1|PYTHONHOME|_?(CONDA|VIRTUAL_ENV|OLD_)\w*")


@dataclass
class Environment:
    pythons: set[tuple[int, int]] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    """The names directly under ``site-packages``."""
    has_activate: bool = False
    activation: list[str] = field(default_factory=list)
    """What running ``bin/activate`` adds: conda's hooks, and variables of the user's own."""
    escaping_entry: str = ""
    """The first that is absolute, holds ``..``, or lies behind a link."""
    damage: str = ""
    """Why it is no archive that Triton can unpack."""
    unread: str = ""
    """Why it was not read to its end, though Triton may."""

    def add(self, name: str) -> None:
        if found := _PACKAGE.match(name):
            self.pythons.add((int(found[1]), int(found[2])))
            self.packages.add(found[3] or "")
        elif _HOOK.fullmatch(name):
            self.activation.append(name)

    def add_activate(self, script: bytes) -> None:
        self.has_activate = True
        exported = dict.fromkeys(name.decode() for name in _EXPORT.findall(script))
        self.activation += [name for name in exported if not _USUAL_EXPORTS.fullmatch(name)]


def python_name(python: tuple[int, int]) -> str:
    return "{}.{}".format(*python)


def has_own_stub(model: ParsedModel) -> bool:
    """A stub that the user built decides which Python the model gets."""
    return model.listing is not None and STUB in model.listing.files


def environment_path(model: ParsedModel) -> Path | None:
    """Where the model's environment is, if it has one and that is on this machine."""
    value = model.parameter(KEY)
    if not value or is_placeholder(value) or model.folder is None or "\0" in value:
        return None
    path = Path(value.replace(MODEL_FOLDER, str(model.folder), 1))
    is_findable = value.startswith((MODEL_FOLDER, "/"))
    return path if is_findable and (os.path.isfile(path) or os.path.isdir(path)) else None


def read_environment(path: Path) -> Environment:
    found = Environment()
    try:
        if path.is_dir():
            _list_folder(path, found)
        else:
            _list_archive(path, found)
    except PermissionError:
        found.unread = "it may not be opened"
    except (tarfile.TarError, EOFError, zlib.error, OSError):
        found.damage = "is not a whole tar archive"
    return found


def _list_folder(folder: Path, found: Environment) -> None:
    for pattern in ("lib*/python3.*/site-packages/*", "etc/conda/activate.d/*"):
        for path in sorted(folder.glob(pattern)):
            if not path.parents[1].is_symlink():  # conda links lib/python3.1 to lib/python3.10
                found.add(path.relative_to(folder).as_posix())
    if (folder / "bin/activate").is_file():
        with open(folder / "bin/activate", "rb") as script:
            found.add_activate(script.read(2**16))


def _list_archive(path: Path, found: Environment) -> None:
    links: set[PurePosixPath] = set()
    with tarfile.open(path) as archive:
        for count, entry in enumerate(archive):
            if count >= MOST_ENTRIES or entry.offset_data + entry.size > MOST_BYTES:
                found.unread = f"it holds over {MOST_ENTRIES:,} files or {MOST_BYTES // 1024**3} GiB"
                return
            name = PurePosixPath(entry.name)
            if name.is_absolute() or ".." in name.parts or (links and not links.isdisjoint(name.parents)):
                found.escaping_entry = found.escaping_entry or entry.name
            if entry.issym():
                links.add(name)
            found.add(str(name))
            if str(name) == "bin/activate":
                script = archive.extractfile(entry) if entry.isfile() else None
                found.add_activate(script.read(2**16) if script else b"")
