"""The join race: live loads on the reported ensemble, a model of the scheduler, and their pictures."""

from triton_casebook.ensembles.race.pictures import (
    draw_extra_runs,
    draw_graph,
    draw_interleavings,
    draw_rates,
    draw_state,
)
from triton_casebook.ensembles.race.scheduler import Scheduler
from triton_casebook.ensembles.race.stepper import stepper
from triton_casebook.ensembles.race.workload import judge_race, plain_load, widened_load

__all__ = [
    "Scheduler",
    "draw_extra_runs",
    "draw_graph",
    "draw_interleavings",
    "draw_rates",
    "draw_state",
    "judge_race",
    "plain_load",
    "stepper",
    "widened_load",
]
