"""Words that several rules share."""

from triton_casebook.versions import Version

KEEP_THE_EVIDENCE = (
    "Keep the evidence before any restart: run `triton-casebook stacks` on the server's machine or in its "
    "pod, and save the server's log."
)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.1f} s".replace(".0 s", " s")
    return f"{1000 * seconds:.0f} ms" if seconds >= 0.01 else f"{1000 * seconds:.2g} ms"


def what_to_do(error: str, release: Version) -> str | None:
    """``explain``'s reading of an error, and its next step."""
    from triton_casebook.explain import diagnose

    found = diagnose(error, release)
    return f"{found.summary}. {found.steps}" if found else None
