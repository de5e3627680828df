"""The next step after a refused ensemble, by the shapes and models that the message names."""

import re

from triton_casebook.explain.near import Values, around, dims, fits
from triton_casebook.wording import Hit

_TYPE_STEP = (
    "make data_type agree in both configs, and cast in the step that writes it: an ensemble converts nothing."
)
_TEMPLATES = re.compile(r"model '?tensorrt_llm\b")
_ONE_VERSION = (
    "take the configs of all the TensorRT-LLM models from one version of the templates, and fill in the "
    "same logits_datatype and batch size in each."
)


def template_step(hit: Hit) -> Values:
    return {"step": _ONE_VERSION} if _TEMPLATES.search(around(hit)) else {}


def absent_step(hit: Hit) -> Values:
    """Triton words it differently when it has not even read the step's config."""
    if "contains models" in hit.words:
        return {
            "step": (
                "Triton has no valid config of that name. Look earlier in the log for the step's own error, "
                'a "Poll failed" line, and mend that first. If there is none, make the step\'s model_name '
                "that of a folder in a served repository. In explicit mode, loading an ensemble drops any "
                "step that load_model uploaded."
            )
        }
    if hit.fields.get("name") == "tensorrt_llm":
        return {
            "step": (
                "mend that model first: its own error follows in this line, or is earlier in the server's "
                "log. Most often the engine was built with another TensorRT-LLM version than the "
                "container's, or gpt_model_path or --world_size is wrong."
            )
        }
    return {}


def disagreement(hit: Hit) -> Values:
    fields = hit.fields
    first, second = fields.get("shape") or fields.get("got"), fields.get("wanted") or fields.get("want")
    if not (first and second and "path" in fields):
        return template_step(hit)
    reader = fields["path"].rstrip(".;")
    detail = f": '{fields['other']}' has {first} and '{reader}' has {second}"
    step = _shape_step(first, second) if "shape" in fields else _TYPE_STEP
    return {
        "detail": detail,
        "step": f"{step} If they are stock templates, {_ONE_VERSION}" if template_step(hit) else step,
    }


def _shape_step(first: str, second: str) -> str:
    shorter, longer = sorted([dims(first) or [], dims(second) or []], key=len)
    if len(shorter) == len(longer):
        if sorted(shorter) == sorted(longer):
            return (
                "the axes are in another order. Transpose in the step that writes it, and correct its dims."
            )
        return (
            "give both the same size in dims, or -1 where it varies, and make the step that writes it "
            "produce that: an ensemble resizes nothing."
        )
    if len(longer) != len(shorter) + 1 or not (fits(longer[1:], shorter) or fits(shorter, longer[1:])):
        return (
            "they differ in rank. Correct dims in one config, or add a reshape there. A model with "
            "max_batch_size above 0 has a leading -1 that its dims leave out."
        )
    if longer[0] == -1:
        return (
            "one has a leading -1 that the other lacks. If that is its batch, give both a max_batch_size "
            "above 0, or put the -1 in front of the other's dims and data."
        )
    return (
        f"one has a leading {longer[0]} that the other lacks. Add it to the other's dims and data, or leave "
        "it out of dims and put it back with a reshape in that config."
    )
