"""The copy that ``fix`` writes. It never changes the original, and appears whole or not at all."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.model_folder import parent_of
from triton_casebook.configs.repository import IN_REPOSITORY_ROOT
from triton_casebook.configs.source import MAX_BYTES
from triton_casebook.errors import CasebookError
from triton_casebook.fixing.belongings import calls_unknown_model, named_files

_BLOCK = 1024 * 1024
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)  # shutil names the source in these too


@dataclass(frozen=True)
class Copy:
    """``trees`` maps each file or folder to copy to its place in the copy."""

    trees: dict[Path, Path]
    configs: tuple[Path, ...] = ()  # their places in the copy
    mode: int | None = None
    """Of the copy's top, where that is a new repository."""
    gaps: tuple[str, ...] = ()
    """What may be missing from the copy of one model."""

    @classmethod
    def of(cls, path: Path, models: list[ParsedModel]) -> "Copy":
        """A repository or tree is copied as it is. One model or file becomes a repository, with the rest
        of ``models`` that lie beside it.
        """
        asked = asked_model(path, models)
        copy = _around(asked, path, models) if asked else cls({path: Path()})
        files = [model.file for model in models if model.file and copy.holds(model.file)]
        return replace(copy, configs=tuple(map(copy.place, files)))

    def holds(self, file: Path) -> bool:
        return any(parent in self.trees for parent in (file, *file.parents))

    def place(self, file: Path) -> Path:
        tree = next(parent for parent in (file, *file.parents) if parent in self.trees)
        return self.trees[tree] / file.relative_to(tree)

    def refuse_unsafe(self, out: Path) -> None:
        if os.path.lexists(out) and not (out.is_dir() and not any(out.iterdir())):
            raise CasebookError(f"{out} already exists and is not an empty folder. Give --out a new folder.")
        for tree in self.trees:
            if out.resolve().is_relative_to(tree.resolve()):
                raise CasebookError(
                    f"{out} is inside {tree}, which is never changed. Give --out a folder outside it."
                )

    def write(self, out: Path, changed: Mapping[Path, str]) -> None:
        try:
            self._write(out.resolve(), changed)
        except OSError as error:
            place = Path(error.filename or out).absolute()
            is_original = any(place.is_relative_to(tree.absolute()) for tree in self.trees)
            if is_original and error.errno not in _NO_ROOM:
                raise CasebookError(
                    f"{error.filename} cannot be read ({error.strerror}), so the copy would lack it. Nothing "
                    "was written. Mend that, or give one model's folder."
                ) from None
            raise CasebookError(
                f"Cannot write the copy to {out}: {error.strerror}. Nothing was written. Give --out a place "
                "that can be written, and has room."
            ) from None

    def _write(self, out: Path, changed: Mapping[Path, str]) -> None:
        out.parent.mkdir(parents=True, exist_ok=True)
        # An empty folder may be a mount point, or the only place here that can be written.
        with tempfile.TemporaryDirectory(prefix=".fix-", dir=out if out.is_dir() else out.parent) as scratch:
            stage = Path(scratch, "copy")
            copier = _Copier(self, stage, changed)
            for tree, place in self.trees.items():
                copier.copy(tree, place, ())
            for place, text in changed.items():
                (stage / place).parent.mkdir(parents=True, exist_ok=True)
                (stage / place).write_bytes(text.encode(errors="surrogateescape"))
            mode = copier.modes.pop(Path(), self.mode or 0o700)
            with suppress(PermissionError):  # a folder that was there may be someone else's
                (out if out.is_dir() else stage).chmod(0o700)
            if out.is_dir():
                for child in stage.iterdir():
                    child.rename(out / child.name)
            else:
                stage.rename(out)
            for place, own_mode in reversed(copier.modes.items()):  # last, as they may forbid writing
                (out / place).chmod(own_mode)
        with suppress(PermissionError):
            out.chmod(mode)


def asked_model(path: Path, models: list[ParsedModel]) -> ParsedModel | None:
    """The model whose folder or config ``path`` is. None for a repository or a tree."""
    in_place = [model for model in models if model.ignored != IN_REPOSITORY_ROOT or model.file == path]
    return next((model for model in in_place if model.folder and path in (model.folder, model.file)), None)


def _around(asked: ParsedModel, path: Path, models: list[ParsedModel]) -> Copy:
    assert asked.folder
    repository = parent_of(asked.folder)
    beside = [model for model in models if model.folder and parent_of(model.folder) == repository]
    trees = {model.folder: Path(model.folder.name) for model in beside if model.folder}
    trees[asked.folder] = Path(asked.name)
    gaps = [
        f"'{model.name}' calls a model whose name is not in its code or config, so the copy may lack that"
        for model in beside
        if calls_unknown_model(model)
    ]
    if path == asked.file and not _has_a_folder_of_its_own(asked):
        del trees[asked.folder]
        trees[path] = Path(asked.name, path.name)
    for model in beside:
        assert model.folder
        home = Path(asked.name) if model.folder == asked.folder else trees[model.folder]
        for file in named_files(model):
            place = Path(os.path.normpath(home / os.path.relpath(file, model.folder)))
            if place.parts[:1] in ((), ("..",)):
                gaps.append(f"'{model.name}' names a file outside its repository, which was not copied")
            elif not any(place.is_relative_to(taken) for taken in trees.values()):
                trees[file] = place
    # Who could not list the old repository cannot list the new one.
    return Copy(trees, mode=repository.stat().st_mode & 0o755 | 0o700, gaps=tuple(dict.fromkeys(gaps)))


def _has_a_folder_of_its_own(model: ParsedModel) -> bool:
    """A config may also lie loose, among downloads or in a home folder."""
    assert model.folder
    is_named_so = model.source and "name" in model.source.stated and model.config.name == model.folder.name
    return bool(model.versions or model.variant or is_named_so or len(model.peers) > 1)


class _Copier:
    """Configs, and the folders that lead to them, are always real, so that no write reaches the original.

    Any other link stays a link, and a file's holes and hard links stay too: the copy takes no more room.
    """

    def __init__(self, copy: Copy, stage: Path, changed: Iterable[Path]) -> None:
        self.stage = stage
        self.real_trees = {tree.resolve(): place for tree, place in copy.trees.items()}
        self.real_places = {each for place in (*copy.configs, *changed) for each in (place, *place.parents)}
        self.real_places.add(Path())
        self.by_inode: dict[tuple[int, int], Path] = {}
        self.modes: dict[Path, int] = {}  # by place, each folder before what it holds

    def copy(self, source: Path, place: Path, around: tuple[Path, ...], is_borrowed: bool = False) -> None:
        """``around`` are the real folders that hold ``source``. It ``is_borrowed`` if one is a link."""
        target, is_link = self.stage / place, source.is_symlink()
        if source.name == ".git" and around:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_link and not os.path.exists(source):
            target.symlink_to(os.readlink(source))
            return
        real = source.resolve() if is_link or is_borrowed or not around else around[-1] / source.name
        if real == self.stage.parent or (is_link and any(folder.is_relative_to(real) for folder in around)):
            return  # a loop
        is_large = is_borrowed and source.is_file() and source.stat().st_size > MAX_BYTES
        if (is_link or is_large) and place not in self.real_places:
            target.symlink_to(self._link_text(real, place))
        elif source.is_file():
            self._copy_file(source, place)
        elif source.is_dir():
            target.mkdir(exist_ok=True)
            self.modes[place] = stat.S_IMODE(source.stat().st_mode)
            for child in source.iterdir():
                self.copy(
                    child, place / child.name, (*around, real), is_borrowed or (is_link and bool(around))
                )

    def _link_text(self, real: Path, place: Path) -> str:
        """A link to something that is copied leads to the copy of it."""
        for tree, tree_place in self.real_trees.items():
            if real.is_relative_to(tree) and ".git" not in real.relative_to(tree).parts:
                return os.path.relpath(
                    self.stage / tree_place / real.relative_to(tree), self.stage / place.parent
                )
        return str(real)

    def _copy_file(self, source: Path, place: Path) -> None:
        target, status = self.stage / place, source.stat()
        if status.st_nlink > 1 and place not in self.real_places:
            first = self.by_inode.setdefault((status.st_dev, status.st_ino), target)
            with suppress(OSError):  # not every file system has hard links
                if first != target:
                    os.link(first, target)
                    return
        if status.st_blocks * 512 < status.st_size:
            _copy_with_holes(source, target, status.st_size)
        else:
            shutil.copyfile(source, target)
        self.modes[place] = status.st_mode & 0o777


def _copy_with_holes(source: Path, target: Path, size: int) -> None:
    with source.open("rb", buffering=0) as reader, target.open("wb") as writer:
        position = 0
        while position < size:
            try:
                position = reader.seek(position, os.SEEK_DATA)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                break  # the rest is a hole
            end = reader.seek(position, os.SEEK_HOLE)
            reader.seek(position)
            writer.seek(position)
            while position < end and (block := reader.read(min(end - position, _BLOCK))):
                position += writer.write(block)
            position = end
        writer.truncate(size)
