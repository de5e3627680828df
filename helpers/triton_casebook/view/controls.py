"""Notebook controls that rerun an experiment and redraw."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from triton_casebook.errors import CasebookError
from triton_casebook.view.cards import Card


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
    output = widgets.Output()

    def rerun(_: object) -> None:
        button.disabled = True
        output.clear_output(wait=True)
        with output:
            try:
                result = experiment(**{name: box.value for name, box in boxes.items()})
            except KeyboardInterrupt:
                result = Card("Interrupted", "unsure", ["Press Run to start again."])
            except CasebookError as error:
                result = Card("Could not run", "unsure", [str(error)])
            finally:
                button.disabled = False
            display(*(result if isinstance(result, tuple) else (result,)))

    button.on_click(rerun)
    for box in boxes.values():
        box.observe(rerun, "value")
    return widgets.VBox([widgets.HBox([*boxes.values(), button], layout={"flex_flow": "row wrap"}), output])
