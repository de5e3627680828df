"""Notebook controls that rerun an experiment and redraw."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import HTML, clear_output, display

from triton_casebook.errors import CasebookError
from triton_casebook.view.cards import Card
from triton_casebook.view.progress import progress_shown_by
from triton_casebook.view.text import html_text


def controls(experiment: Callable[..., Any], **choices: Sequence[Any]) -> widgets.Widget:
    """One drop-down for each keyword. A change, or the button, calls ``experiment`` and shows its result.

    The first choice is the default. Nothing runs until asked, so Run All stays quick.
    """
    boxes = {
        name: widgets.Dropdown(
            options=[(str(option), option) for option in options],
            description=name.replace("_", " "),
            style={"description_width": "initial"},
            layout={"width": "max-content"},
        )
        for name, options in choices.items()
    }
    button = widgets.Button(description="Run", icon="play", button_style="primary")
    progress, output = widgets.HTML(), widgets.Output()

    def show_progress(html: str) -> None:
        progress.value = html

    def rerun(_: object) -> None:
        settings = {name: box.value for name, box in boxes.items()}
        named = html_text(", ".join(f"{box.description} = {box.label}" for box in boxes.values()))
        for control in (*boxes.values(), button):
            control.disabled = True
        try:
            with output, progress_shown_by(show_progress):
                _show(experiment, settings, named)
        finally:
            show_progress("")
            for control in (*boxes.values(), button):
                control.disabled = False

    button.on_click(rerun)
    for box in boxes.values():
        box.observe(rerun, "value")
    row = widgets.HBox([*boxes.values(), button], layout={"flex_flow": "row wrap"})
    return widgets.VBox([row, output, progress])


def _show(experiment: Callable[..., Any], settings: dict[str, Any], named: str) -> None:
    def instead(*results: object) -> None:
        clear_output(wait=True)
        display(HTML(f"<i>Result for {named}</i>"), *results)

    try:
        clear_output()
        display(HTML(f"<i>Running with {named} ...</i>"))
        result = experiment(**settings)
        instead(*(result if isinstance(result, tuple) else [result]))  # a figure is drawn only now
    except KeyboardInterrupt:
        instead(Card("Interrupted", "unsure", ["Press Run to start again."]))
    except CasebookError as error:
        instead(Card("Could not run", "unsure", str(error).splitlines()))
