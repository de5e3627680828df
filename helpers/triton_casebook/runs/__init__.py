"""Histories, verdicts, provenance and the stored-run format."""

from triton_casebook.runs.pictures import before_after
from triton_casebook.runs.provenance import stamp
from triton_casebook.runs.run import Run
from triton_casebook.runs.store import new_folder, read_run
from triton_casebook.runs.trial import Evidence, Trial

__all__ = ["Evidence", "Run", "Trial", "before_after", "new_folder", "read_run", "stamp"]
