"""The wait-for graph of a live hang, where the hang begins, and how it differs from its look-alikes."""

from typing import Any

from matplotlib.patches import FancyArrowPatch

from triton_casebook.errors import CasebookError
from triton_casebook.hangs import waits
from triton_casebook.hangs.sweep import ANSWERED, HUNG, draw_sweep
from triton_casebook.hangs.waits import Instance, Request, Wait, WaitGraph, hang_threshold
from triton_casebook.runs import Trial
from triton_casebook.runs.trial import FAULT, OK
from triton_casebook.view import palette
from triton_casebook.view.cards import Table
from triton_casebook.view.figures import Picture, drawing

_ENDINGS = {
    waits.DEADLOCK: "a cycle",
    waits.NO_FINAL: "a call that its model has finished",
    waits.WORKING: "an instance that is working",
    waits.UNKNOWN: "nothing that the log explains",
    waits.IDLE: "nothing",
}
_ENDS = {OK: ANSWERED, FAULT: HUNG}
_MOST_LABELLED_ARROWS = 8


def _graph_at_timeout(trial: Trial) -> WaitGraph:
    if not trial.facts.get("events"):
        raise CasebookError(
            f"'{trial.name}' has no log of its models' waits. It needs a server started here."
        )
    return WaitGraph.of(trial.facts, at_timeout=True)


def draw_waits(trial: Trial) -> Picture:
    """Who was waiting for whom when the trial's clients gave up. A cycle is drawn thick."""
    graph = _graph_at_timeout(trial)
    instances = sorted(graph.instances.values(), key=lambda each: (each.holds is None, each.holds, each.name))
    calls = [graph.requests[each.awaits] for each in instances if each.awaits]
    queued = [each for each in graph.requests.values() if not each.taken_by and each not in calls]
    requests = calls + queued
    columns = max(len(instances), len(requests), 2)
    note = (
        "Drawn from lines that the models logged. Boxes are instances; rounded ones are unanswered requests."
    )
    if graph.cycle:
        note += " Thick arrows are the cycle."
    if any(wait.is_inferred for wait in graph.waits):
        note += (
            " Dashed arrows lie inside the rate limiter: they follow from the configs and Triton's source."
        )
    alt = f"A wait-for graph. {graph.describe_cycle() or 'It has no cycle'}."
    with drawing(_title(graph), alt, (max(8, 2.8 * columns), 4.1), note) as picture:
        axes = picture.figure.subplots()
        axes.set(xlim=(-0.5, columns - 0.5), ylim=(-0.3, 1.3))
        axes.set_axis_off()
        boxes = {}
        for column, instance in enumerate(instances):
            text = f"{instance.name}\n{_doing(instance)}"
            boxes[instance.name] = _box(axes, (column, 0), text, "square", instance.name in graph.stuck)
        for column, request in enumerate(requests):
            text = f"{graph.label(request.name)} to {request.model}\n{_state(request)}"
            boxes[request.name] = _box(axes, (column, 1), text, "round", request.name in graph.stuck)
        shown = [wait for wait in graph.waits if wait.waiter in boxes and wait.target in boxes]
        for wait in shown:
            _arrow(axes, boxes, wait, graph, is_labelled=len(shown) <= _MOST_LABELLED_ARROWS)
    return picture


def _title(graph: WaitGraph) -> str:
    if graph.kind == waits.DEADLOCK:
        count = len(graph.stuck & set(graph.instances))
        return f"Deadlock: the waits form a cycle, and {count} instance{'s' * (count != 1)} can never move"
    if graph.kind == waits.IDLE:
        return "Nothing is waiting"
    return f"No cycle: the waiting ends at {_ENDINGS[graph.kind]}"


def _doing(instance: Instance) -> str:
    if instance.holds is None:
        return "idle"
    return f"{'blocked in' if instance.awaits else 'working on'} request {instance.holds}"


def _state(request: Request) -> str:
    if request.is_finished:
        return "executed, still open"
    return "running" if request.taken_by else "queued"


def _box(axes: Any, place: tuple[int, int], text: str, shape: str, is_stuck: bool) -> Any:
    style = {
        "boxstyle": f"{shape},pad=0.6",
        "facecolor": palette.FAINT if shape == "square" else palette.PAPER,
        "edgecolor": palette.BAD if is_stuck else palette.MUTED,
        "linewidth": 2 if is_stuck else 1,
    }
    return axes.text(*place, text, ha="center", va="center", fontsize=10, bbox=style)


def _arrow(axes: Any, boxes: dict[str, Any], wait: Wait, graph: WaitGraph, is_labelled: bool) -> None:
    source, target = boxes[wait.waiter], boxes[wait.target]
    (x0, y0), (x1, y1) = source.get_position(), target.get_position()
    has_opposite = any((other.target, other.waiter) == wait[:2] for other in graph.waits)
    in_cycle = wait in graph.cycle
    arrow = FancyArrowPatch(
        (x0, y0),
        (x1, y1),
        patchA=source.get_bbox_patch(),
        patchB=target.get_bbox_patch(),
        connectionstyle=f"arc3,rad={-0.3 if has_opposite else 0}",
        arrowstyle="-|>",
        mutation_scale=18,
        color=palette.BAD if in_cycle else palette.MUTED,
        linewidth=2.6 if in_cycle else 1.2,
        linestyle="--" if wait.is_inferred else "-",
        zorder=4,  # a box has its size only once it is drawn
    )
    axes.add_patch(arrow)
    if not is_labelled:
        return
    along = 0.5 if x0 == x1 or y0 == y1 else 0.32  # diagonals cross in the middle
    x, y = x0 + along * (x1 - x0), y0 + along * (y1 - y0)
    if y0 == y1:
        y += 0.21
    elif has_opposite and x0 == x1:
        x += 0.12 * (y0 - y1)
    backing = {"facecolor": palette.PAPER, "edgecolor": "none", "pad": 1.5}
    axes.text(x, y, wait.reason, ha="center", va="center", fontsize=9.5, bbox=backing, zorder=5)


def draw_thresholds(*trials: Trial) -> Picture:
    """For trials of one self-calling model: which groups were answered, against the predicted threshold."""
    counts = [len(_graph_at_timeout(trial).instances) for trial in trials]
    predicted = [hang_threshold(n, trial.facts["calls"]) for n, trial in zip(counts, trials, strict=True)]
    ends = [
        {
            together: _ENDS[group["outcome"].iloc[-1]]
            for together, group in trial.history.groupby("together")
            if group["outcome"].iloc[-1] in _ENDS
        }
        for trial in trials
    ]
    note = "Each server got one more request at a time until it hung. Larger groups were not sent."
    return draw_sweep("hang", ("Instances of the model", "Requests at once"), counts, predicted, ends, note)


def compare_hangs(*trials: Trial) -> Table:
    """What the client, the health check, the statistics and the graph each say of trials that timed out."""
    rows = []
    for trial in trials:
        if "runs_later" not in trial.facts:
            rows.append([trial.name, trial.finding, "", "", "", ""])
            continue
        facts = trial.facts
        runs = [
            ", ".join(f"{m} {n}" for m, n in facts[key].items()) for key in ("runs_at_timeout", "runs_later")
        ]
        health = "ready" if facts["says_ready"] else "not ready"
        rows.append([trial.name, "no answer", health, *runs, _ENDINGS[_graph_at_timeout(trial).kind]])
    return Table(
        ["Trial", "Client", "Health", "Runs finished by then", "A little later", "The waits end at"], rows
    )
