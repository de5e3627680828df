"""Where the notebooks and data are: inside an installed wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
IS_CHECKOUT = not (_PACKAGE / "_bundled").is_dir()
ROOT = _PACKAGE.parents[1] if IS_CHECKOUT else _PACKAGE / "_bundled"
DATA = ROOT / "data"
EXAMPLE_REPOSITORY = DATA / "example-repository"
NOTEBOOKS = ROOT / "notebooks"
DOCS = ROOT / "docs"
