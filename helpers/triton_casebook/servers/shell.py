"""The pieces of a model that the Python backend puts on its stub's command line. Light to import.

Before 2.60 that line goes to ``bash -c`` with nothing quoted. From 2.60 no shell is used, and a name that
holds one of the shell's characters is refused. A version is a number by then, whatever its folder is called.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from triton_casebook.versions import KNOWN_FAULTS, UNNUMBERED, Version

if TYPE_CHECKING:
    from tritonclient.grpc.model_config_pb2 import ModelConfig

ENVIRONMENT = "EXECUTION_ENV_PATH"
_OWN_FOLDER = "$$TRITON_MODEL_DIRECTORY"
_SPECIAL = ";|&$`<>()[]{}\\\"'*?~#!"
_SPLITS_WORDS = " \t\n\0"
_STRING_OR_COMMENT = re.compile(r"""#.*|"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'""")


class UnsafePiece(NamedTuple):
    place: str
    """``name``, ``instance_group.name``, ``default_model_filename``, ``backend`` or ``ENVIRONMENT``."""
    text: str
    characters: str


def uses_a_shell(release: Version | None) -> bool:
    """An unknown release may."""
    return release is None or release == UNNUMBERED or KNOWN_FAULTS["shell-reads-names"].affects(release)


def unsafe_characters(text: str, release: Version | None = None) -> str:
    """Those that this release gives to a shell or refuses in a name, each once. Empty if ``text`` is safe."""
    unsafe = _SPECIAL + _SPLITS_WORDS if uses_a_shell(release) else _SPECIAL
    return "".join(dict.fromkeys(letter for letter in text if letter in unsafe))


def unsafe_pieces(
    name: str, config: "ModelConfig", release: Version | None = None, folder: Path | None = None
) -> list[UnsafePiece]:
    """For a model that runs in Python. With its ``folder``, its environment's path is followed on disk."""
    pieces = [("name", name), *(("instance_group.name", group.name) for group in config.instance_group)]
    if uses_a_shell(release):
        pieces += [("default_model_filename", config.default_model_filename), ("backend", config.backend)]
        if ENVIRONMENT in config.parameters:
            given = config.parameters[ENVIRONMENT].string_value
            pieces += [(ENVIRONMENT, path) for path in _environment_folders(given, folder)]
    found = [UnsafePiece(place, text, unsafe_characters(text, release)) for place, text in pieces]
    return [piece for piece in found if piece.characters]


def _environment_folders(given: str, folder: Path | None) -> Iterator[str]:
    """A packed environment is unpacked under a safe name. A folder goes by its path, with links resolved."""
    if folder is None:
        if not given.endswith((".tar.gz", ".tgz", ".tar")):
            yield given.replace(_OWN_FOLDER, "", 1)
        return
    path = given.partition("\0")[0].replace(_OWN_FOLDER, str(folder), 1)
    path = os.path.join(folder.parents[1], path)  # the server runs beside its repository
    if not os.path.isfile(path):
        yield os.path.realpath(path)


def has_unsafe_string(config_text: str) -> bool:
    """For a config that does not parse here, and so cannot be taken apart."""
    return any(unsafe_characters("".join(each)) for each in _STRING_OR_COMMENT.findall(config_text))
