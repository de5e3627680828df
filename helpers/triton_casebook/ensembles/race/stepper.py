"""A widget in which the reader chooses the scheduler model's next move."""

import functools
from collections.abc import Mapping

import ipywidgets as widgets
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.ensembles.race.pictures import draw_state
from triton_casebook.ensembles.race.scheduler import Scheduler


def stepper(graphs: Mapping[str, ModelConfig]) -> widgets.VBox:
    """A button for each possible move, above the graph with its reference counts."""
    graph = widgets.Dropdown(options=list(graphs), description="graph")
    version = widgets.Dropdown(options=["2.33", "2.36"], description="scheduler")
    restart = widgets.Button(description="Start again", icon="undo")
    moves, view = widgets.HBox(layout={"flex_flow": "row wrap"}), widgets.HTML()

    def show(state: Scheduler, _: object = None) -> None:
        for old in moves.children:
            old.close()
        buttons = [
            widgets.Button(description=state.label(move), layout={"width": "auto"}) for move in state.pending
        ]
        for button, move in zip(buttons, state.pending, strict=True):
            button.style.font_weight = "bold"
            button.on_click(functools.partial(show, state.after(move)))
        moves.children = buttons
        view.value = draw_state(state).html()

    def begin(_: object = None) -> None:
        show(Scheduler.start(graphs[graph.value], version.value))

    graph.observe(begin, "value")
    version.observe(begin, "value")
    restart.on_click(begin)
    begin()
    label = widgets.Label("A model of the scheduler, not a live server. Choose what happens next.")
    return widgets.VBox([label, widgets.HBox([graph, version, restart]), moves, view])
