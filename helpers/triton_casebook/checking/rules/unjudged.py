"""What ``check`` could not judge, and why."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.pruning import is_too_large
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import NOT_JUDGED
from triton_casebook.configs.findings import Severity, listed
from triton_casebook.configs.model import CONFIG_NAME, STEPS, ParsedModel
from triton_casebook.configs.syntax import Scalar


@rule("template", "info", NOT_JUDGED, scope="folder")
def template(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The file has placeholders, and what depends on them was not judged. If they stand for whole statements,
    nothing in the file was. Check the rendered file.

    With `--deployed` a placeholder is an error. Inside the string of a parameter it is a warning, because
    Triton loads that and hands the text to the model as it is.
    """
    source, obstacle = model.source, model.obstacle
    if source is None:
        return
    if obstacle and obstacle.offset is not None and model.is_unfilled_template:
        line, column = source.position(obstacle.offset)
        where = f"line {line}, column {column}: {obstacle.reason}"
        message = f"This template cannot be read until it is filled in ({where})."
        severity: Severity = "error" if context.deployed else "info"
        yield Problem(obstacle.offset, message, "Fill it in, and check the rendered file.", severity)
    elif source.placeholders and model.readable:
        fix = "Fill it in before Triton reads it, and check the rendered file."
        if not context.deployed:
            words = _words(model, source.placeholders)
            message = f"This is a template. What depends on {words} was not judged."
            yield Problem(source.placeholders[0].start, message, fix)
            return
        parameters = source.root.blocks("parameters")
        values = [value.scalar("string_value") for entry in parameters for value in entry.blocks("value")]
        passed_on = {value.start for value in values if value and value.quoted}
        if refused := [each for each in source.placeholders if each.start not in passed_on]:
            yield Problem(
                refused[0].start, f"The placeholder {_words(model, refused)} is not filled in.", fix, "error"
            )
        if kept := [each for each in source.placeholders if each.start in passed_on]:
            words = _words(model, kept)
            message = f"The placeholder {words} is not filled in. The model gets that text as its parameter."
            yield Problem(kept[0].start, message, "Fill it in, unless the model expects that.", "warning")


def _words(model: ParsedModel, placeholders: list[Scalar]) -> str:
    texts = list(dict.fromkeys(placeholder.text for placeholder in placeholders))
    return listed([model.quotable(text)[:60] for text in texts[:4]] + texts[4:], 4)


@rule("not-judged", "info", NOT_JUDGED, scope="folder")
def not_judged(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A model leaves its tensors to auto-complete or has no config: `probe` checks the completed config on a
    live server. Or an ensemble has too many outputs to search for broken subsets: name yours with
    `--outputs`.
    """
    if model.obstacle or model in context.strays:
        return
    ask_a_server = "`triton-casebook probe` against a server that has it loaded."
    if not model.readable:
        message = (
            f"'{model.name}' has no {CONFIG_NAME}, so its tensors are known only once Triton completes it."
        )
        yield Problem((), message, f"Run {ask_a_server}")
    elif model.source and not (model.config.backend or model.config.platform or model.source.stated):
        yield Problem(
            (),
            "The config is empty, so everything is left to auto-complete.",
            "Make sure that this is meant.",
        )
    elif model.is_ensemble:
        for keys in context.step_keys(model):
            if keys.unlisted:
                label, names = model.flow.label(keys.step), listed(keys.unlisted)
                message = f"Step {label} maps {names}, which its model's config leaves to auto-complete."
                fix = f"Declare them there, or run {ask_a_server}"
                yield Problem((*STEPS, keys.step), message, fix, steps=(keys.step,))
        if is_too_large(model) and model not in context.outputs:
            count = len(model.flow.outputs)
            message = f"With {count:,} outputs, this ensemble is too large to search for broken subsets."
            yield Problem(("output",), message, "Name your outputs with --outputs.")


@rule("unreadable-file", "warning", NOT_JUDGED, scope="folder")
def unreadable_file(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A config or a model's folder is a dead link, or cannot be opened. With `--deployed` that is an error. A
    file that is over 1 MiB, or nests more than 32 levels deep, is info. If nothing could be read, the exit
    status is 2.
    """
    obstacle = model.obstacle
    if obstacle and obstacle.kind in ("access", "size") and model not in context.strays:
        message = f"This {'file' if model.file else 'folder'} was not checked: {obstacle.reason}."
        if obstacle.kind == "size":
            yield Problem((), message, "Make sure that it is a model config.", "info")
        else:
            fix = "Mend the link, or the permissions, and check again."
            yield Problem((), message, fix, "error" if context.deployed else "warning")
