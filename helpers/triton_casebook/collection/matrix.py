"""Every fault on every release that can be started: measure it, store it, draw it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from triton_casebook.bundled import DATA
from triton_casebook.cases import all_cases, get_case
from triton_casebook.engine.bisection import BAD, GOOD, bisect
from triton_casebook.runs.provenance import describe, provenance
from triton_casebook.runs.trial import percent
from triton_casebook.versions import parse_version
from triton_casebook.view import palette
from triton_casebook.view.figures import Picture, drawing

Matrix = dict[str, Any]


def measure_matrix(names: Sequence[str] = ()) -> Matrix:
    """The rows of these cases, or of all that have one."""
    keys = ("version", "verdict", "total", "faults", "rate_upper_bound", "instead")
    cases = {
        case.name: [{key: each.get(key) for key in keys} for each in bisect(case, every=True).results]
        for case in [get_case(name) for name in names] or all_cases()
        if case.matrix_label
    }
    return {"provenance": provenance(), "cases": cases}


def bundled_matrix() -> Matrix:
    matrix: Matrix = json.loads(Path(DATA, "matrix.json").read_text())
    return matrix


def bundled_matrix_picture() -> Picture:
    """The stored measurement. Its note says when and where it was made."""
    return draw_matrix(bundled_matrix())


def draw_matrix(matrix: Matrix) -> Picture:
    cases = matrix["cases"]
    versions = [parse_version(each["version"]).short for each in next(iter(cases.values()))]
    cured = sum(results[-1]["verdict"] == GOOD and not results[-1]["instead"] for results in cases.values())
    remaining = sum(results[-1]["verdict"] == BAD for results in cases.values())
    title = f"An upgrade to {versions[-1]} cures {cured} of these faults; {remaining} remain"
    changed = sum(bool(results[-1]["instead"]) for results in cases.values())
    title += f", and {changed} takes another form" if changed else ""
    alt = " ".join(
        f"{name} appears on: {', '.join(r['version'] for r in results if r['verdict'] == BAD) or 'none'}."
        for name, results in cases.items()
    )
    note = (
        "✗ fault seen, with its share of tries. ✓ none seen, in that many tries. ? inconclusive. "
        f"Measured {describe(matrix['provenance'])}. {versions[-1]} is {matrix['installed']}."
    )
    with drawing(
        title, f"A grid of faults by Triton release. {alt}", (10.4, 1.7 + 0.52 * len(cases)), note
    ) as picture:
        axes = picture.figure.subplots()
        for row, results in enumerate(cases.values()):
            for column, result in enumerate(results):
                text, fill, ink = _cell(result)
                axes.barh(row, 0.92, 0.88, column - 0.46, color=fill)
                axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=9)
        axes.set_xticks(range(len(versions)), versions)
        axes.set_yticks(range(len(cases)), [get_case(name).matrix_label for name in cases])
        axes.set(xlim=(-0.5, len(versions) - 0.5), ylim=(len(cases) - 0.5, -0.5), xlabel="Triton release")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return picture


def _cell(result: dict[str, Any]) -> tuple[str, str, str]:
    if result["verdict"] == BAD:
        return f"✗\n{percent(result['faults'] / result['total'])}", palette.BAD, palette.PAPER
    if result["instead"]:
        return "fails\ninstead", palette.WARN, palette.INK
    if result["verdict"] == GOOD:
        return f"✓\n{result['total']:,}", palette.FAINT, palette.GOOD
    return "?", palette.PAPER, palette.INK
