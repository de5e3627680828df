"""Read a pasted error or a whole log: which limit or ensemble fault it is, and what to change."""

from triton_casebook.explain.reader import explain
from triton_casebook.explain.results import Candidate, Decoded, Diagnosis, Explanation

__all__ = ["Candidate", "Decoded", "Diagnosis", "Explanation", "explain"]
