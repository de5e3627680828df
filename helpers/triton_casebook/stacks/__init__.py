"""Which line each Python model of a server on this machine is at, and whether it is stuck there."""

from triton_casebook.stacks.examine import stacks, stacks_at_port
from triton_casebook.stacks.result import Stacks

__all__ = ["Stacks", "stacks", "stacks_at_port"]
