"""How a request's shape differs from the model's, and the change that is most likely meant."""

import math
from typing import NamedTuple

from triton_casebook.explain.near import differences, fits, written

_CHANNEL_COUNTS = (1, 3, 4)


class Difference(NamedTuple):
    detail: str
    cure: str


def compare(got: list[int], wanted: list[int]) -> Difference:
    """``wanted`` may hold -1, for any size."""
    if 0 in got and 0 not in wanted:
        return Difference(
            "It is empty",
            "find the step before it that gave nothing, such as a detector, and skip the call then.",
        )
    if len(got) == len(wanted):
        return _layout(got, wanted) or _in_size(got, wanted)
    return _one_short(got, wanted) or _one_over(got, wanted) or _in_rank(got, wanted)


def _one_short(got: list[int], wanted: list[int]) -> Difference | None:
    if len(got) != len(wanted) - 1:
        return None
    dims_may_hold_a_batch = len(wanted) > 2 and wanted[0] == -1 and wanted[1] in (-1, 1)
    is_a_batch_of_images = len(got) > 3 and got[0] == 1
    if fits([1, *got], wanted) and not (dims_may_hold_a_batch and is_a_batch_of_images):
        cure = f"add it, with array[None], and send {written([1, *got])}."
        if wanted[0] == 1:
            cure += " If the model's file has no such dimension, take the 1 out of dims instead."
        else:
            cure += " With max_batch_size above 0, requests have one more dimension than dims."
        if dims_may_hold_a_batch:
            cure += " If dims itself starts with the batch, take it out there instead."
        elif wanted[0] == -1:
            cure += " For a model that takes no batches, set it to 0 instead."
        return Difference("The leading batch dimension is missing", cure)
    if dims_may_hold_a_batch and len(wanted) > 3 and fits(got[1:], wanted[2:]):
        return Difference(
            "The config probably counts the batch twice: in max_batch_size, and again in dims",
            f"write dims: {written(wanted[2:])}; or, if the model does have that dimension, send "
            f"{written([got[0], 1, *got[1:]])}.",
        )
    if fits([*got, 1], wanted):
        return Difference(
            "A last dimension of 1 is missing",
            f"add it, with array[..., None], and send {written([*got, 1])}.",
        )
    if layout := _layout([1, *got], wanted):
        return Difference(
            f"{layout.detail}, and the batch dimension is missing", f"{layout.cure} Then add array[None]."
        )
    if fits(got, wanted[1:]):
        return Difference(
            "Its first dimension is missing; old releases take that for the batch, and leave it out here",
            f"send {written([1, *wanted])} if max_batch_size is above 0, and {written(wanted)} otherwise.",
        )
    return None


def _one_over(got: list[int], wanted: list[int]) -> Difference | None:
    if len(got) != len(wanted) + 1:
        return None
    is_a_batch_already = wanted[:1] == [-1] and got[0] != 1 and 1 in got[1:2]
    if fits(got[1:], wanted) and not is_a_batch_already:
        if got[0] == 1 and wanted[:1] == [-1]:
            cure = f"send {written(got[1:])}; if the model does take {written(got)}, add a dimension to dims."
        else:
            cure = (
                f"send {written(got[1:])}; or, to send batches, set max_batch_size above 0 with these dims."
            )
        return Difference("There is one leading dimension too many", cure)
    for axis in range(1, len(got)):
        without = [*got[:axis], *got[axis + 1 :]]
        if got[axis] == 1 and fits(without, wanted):
            return Difference(
                f"Counting from 0, dimension {axis} is one too many",
                f"drop it, with array.squeeze({axis}), and send {written(without)}.",
            )
    return None


def _in_rank(got: list[int], wanted: list[int]) -> Difference:
    has_a_batch = wanted[:1] == [-1]
    item = wanted[1:] if has_a_batch else wanted
    if len(got) < len(wanted) and -1 not in item and math.prod(got[-1:]) == math.prod(item) > 1:
        return Difference(
            "The data is flat",
            f"state the full shape, {written([1, *item] if has_a_batch else item)} for one item. Only the "
            "data itself may be flat.",
        )
    return Difference(
        f"It has {len(got)} dimension{'s' * (len(got) != 1)}, not {len(wanted)}",
        "reshape the array, or correct dims. With max_batch_size above 0, requests have a batch "
        "dimension in front of dims.",
    )


def _layout(got: list[int], wanted: list[int]) -> Difference | None:
    """An image whose channels are at the wrong end. It may need resizing as well."""
    if len(got) < 3 or fits(got, wanted):
        return None
    to_first = [*got[:-3], got[-1], *got[-3:-1]]
    to_last = [*got[:-3], *got[-2:], got[-3]]
    for moved, channels, ends, axes in (
        (to_first, -3, "last, and the model wants them first (NCHW)", "-1, -3"),
        (to_last, -1, "first, and the model wants them last (NHWC)", "-3, -1"),
    ):
        are_channels = moved[channels] == wanted[channels] != got[channels]
        if fits(moved, wanted) or (are_channels and wanted[channels] in _CHANNEL_COUNTS):
            resize = "" if fits(moved, wanted) else f", and resize it to fit {written(wanted)}"
            return Difference(
                f"The channels come {ends}",
                f"transpose the image, with np.moveaxis(array, {axes}){resize}. A reshape would scramble it.",
            )
    return None


def _in_size(got: list[int], wanted: list[int]) -> Difference:
    axes = differences(got, wanted)
    listed = [f"dimension {axis} is {got[axis]}, not {wanted[axis]}" for axis in axes[:4]]
    return Difference(
        f"Counting from 0, {' and '.join(listed) or 'a size is not valid'}", _size_cure(got, wanted, axes)
    )


def _size_cure(got: list[int], wanted: list[int], axes: list[int]) -> str:
    if axes == [0] and len(got) > 1 and wanted[0] == 1:
        return (
            "the config fixes the batch at 1: send one item a request. For batches, the model's file needs a "
            "variable first dimension, and the config max_batch_size with dims that leave the batch out."
        )
    if axes == [len(got) - 1] and len(got) < 3 and wanted[-1] == 1:
        return (
            "the model takes one element an item: send several as rows of a batch, or write -1 in its dims. "
            "For BYTES, a whole text or file is one element: np.array([data], dtype=object)."
        )
    if len(got) == 2 and fits(got[::-1], wanted):
        return f"the two are swapped: the batch comes first. Send {written(got[::-1])}."
    if len(got) > 2 and len(axes) == 1 and {got[axes[0]], wanted[axes[0]]} <= set(_CHANNEL_COUNTS):
        return (
            'if that is the channels of an image, convert it, as with image.convert("RGB"); or correct dims.'
        )
    return (
        "resize or pad the data to that size. If the model itself takes any size there, write -1 in its dims."
    )
