"""Patterns for the errors by which Triton shows a fault that both a case and ``probe`` look for."""

START_FLAG = "must specify the START flag"
POOL_CANNOT_GROW = "Failed to increase the shared memory pool size"
POOL_CANNOT_START = "Unable to initialize shared memory key"
