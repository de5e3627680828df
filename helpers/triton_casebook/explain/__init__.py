"""Read a pasted error or a whole log: what went wrong, where, and what to do next."""

from triton_casebook.explain.reader import diagnose, explain
from triton_casebook.explain.results import Candidate, Decoded, Diagnosis, Explanation, Lead

__all__ = ["Candidate", "Decoded", "Diagnosis", "Explanation", "Lead", "diagnose", "explain"]
