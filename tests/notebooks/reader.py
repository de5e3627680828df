"""Runs in a notebook's kernel, and does there what a reader does after Run All."""

import itertools
import re
import time
from unittest import mock

from IPython import get_ipython
from IPython.display import display

import triton_casebook as casebook
from triton_casebook.engine.session import Session
from triton_casebook.runs import Trial


class Planned(BaseException):
    """Ends an experiment as soon as its first trial has a name."""


def every_combination(choices):
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def every_value(choices):
    """The first choices, and then each other value with those."""
    first = every_combination(choices)[0]
    return [first, *({**first, name: value} for name, values in choices.items() for value in values[1:])]


def label_of(experiment, chosen):
    """The name and the release of the trial that these values would run."""

    def stop(session, plan, *_):
        raise Planned(plan.name, plan.version)

    try:
        with mock.patch.object(Session, "_run", stop):
            experiment(**chosen)
    except Planned as planned:
        return planned.args
    return repr(chosen)


class Reader:
    def __init__(self):
        self.shell, self.seconds, self.controls = get_ipython(), {}, []
        self.shell.events.register("pre_run_cell", self._begin)
        self.shell.events.register("post_run_cell", self._end)
        self._began = time.monotonic()
        self._make_controls, casebook.controls = casebook.controls, self._note_controls

    def _begin(self, _):
        self._began = time.monotonic()

    def _end(self, done):
        self.seconds.setdefault(done.info.raw_cell, time.monotonic() - self._began)

    def _note_controls(self, experiment, **choices):
        self.controls.append((experiment, choices))
        return self._make_controls(experiment, **choices)

    def use_controls(self, claims, walk):
        for (experiment, choices), claim in zip(self.controls, claims, strict=True):
            first, *others = every_combination(choices) if walk == "all" else every_value(choices)
            with mock.patch.object(Session, "_run", autospec=True, side_effect=Session._run) as run:
                has_figure, trial = self._try(experiment, first, claim)
            assert has_figure or (trial and not trial.ran), f"no figure for {first}"
            if trial and run.called:  # then a name can be had with no server
                self._check_names(experiment, choices)
            for chosen in others if walk else ():
                self._try(experiment, chosen, claim)

    def _check_names(self, experiment, choices):
        named = {}
        for chosen in every_combination(choices):
            label = label_of(experiment, chosen)
            assert label not in named, f"{chosen} and {named[label]} are both named {label}. Give a label=."
            named[label] = chosen

    def _try(self, experiment, chosen, claim):
        """Hold the result against the cell's claim. Return whether it has a figure, and its trial."""
        print(chosen)
        result = experiment(**chosen)
        shown = result if isinstance(result, tuple) else (result,)
        forms = [self.shell.display_formatter.format(each) for each in shown]
        for data, metadata in forms:
            display(data, metadata=metadata, raw=True)
        trials = [each for each in shown if isinstance(each, Trial)]
        for trial in trials:
            assert not trial.verify().problem, f"{chosen}: {trial.finding}"
        trial = next(iter(trials), None)
        if all(each.ran for each in trials):
            text = "\n".join(map(repr, shown))
            names = {**self.shell.user_ns, **chosen, "trial": trial, "text_shown": text}
            assert eval(claim, names), f"{chosen}: it is not true that {claim}\n{text}"
        return bool(re.search(r"image/(png|svg)|<svg", str(forms))), trial

    def rerun(self, sources, seconds):
        """Backwards, so that no cell is helped by an earlier one that has just run again."""
        self.shell.display_formatter.format = lambda *_, **__: ({}, {})  # each figure has been rendered once
        for source in reversed(sources):
            if self.seconds.get(source, 0) < seconds:
                done = self.shell.run_cell(source)
                assert done.success, f"{done.error_in_exec}, on running this again:\n{source}"
        del self.shell.display_formatter.format
