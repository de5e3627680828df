"""What a Python model's ``execute`` returns or sends, against what Triton waits for."""

import re
from collections.abc import Iterator

from triton_casebook.checking.code_problems import each_file, gathers_requests
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import Reading
from triton_casebook.configs.python_model.trace import Event

_MISCOUNT = "'Number of InferenceResponse objects do not match'"
_ONE_EACH = "Add one response for each request, in their order, and return the list after the loop."


def _returns(reading: Reading) -> list[Event]:
    return [event for event in reading.trace["return"] if event.name == "execute"]


@rule("decoupled-returns", "warning", RUNNING)
@each_file
def decoupled_returns(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The model is decoupled, but its `execute` returns a list. It loads, and each request that gets there
    fails with "the execute function must return None". Send responses with `request.get_response_sender()`,
    or set `decoupled: false`. Code that asks whether it is decoupled may serve both modes, and is left alone.
    """
    lists = [event for event in _returns(reading) if event.value.kind == "list"]
    always_does = len(_returns(reading)) == 1 and lists and lists[0].place.certain
    if reading.setting.decoupled and lists and (always_does or not _may_serve_both_modes(reading)):
        yield Problem(
            ("model_transaction_policy",),
            f"The model is decoupled, but execute returns a list ({reading.at(lists[0])}). Requests then "
            "fail "
            "with 'the execute function must return None'.",
            "Send each response with request.get_response_sender() and return None, or set decoupled: false.",
        )


def _may_serve_both_modes(reading: Reading) -> bool:
    return re.search(rb"\bif\b[^\n]{0,200}(decoupled|stream)", reading.code.data, re.IGNORECASE) is not None


@rule("response-count", "warning", RUNNING)
@each_file
def response_count(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model that is not decoupled must return a list with one response for each request. This one
    returns nothing, or no such list, or leaves a request out with `continue`. Or it has a batcher, and
    returns one response however many requests came: that passes every test with one client, and fails under
    load.
    """
    trace = reading.trace
    if reading.setting.decoupled is not False or "get_response_sender" in trace.words:
        return
    may_be_many = gathers_requests(model) and not any(
        each.value.kind == "requests" for each in trace["tested"]
    )
    for event in _returns(reading):
        value, where = event.value, reading.at(event)
        held = {item.kind for item in value.items}
        if value.kind == "NoneType" and len(_returns(reading)) == 1:
            message = (
                f"execute returns nothing ({where}), and the model is not decoupled. No request is answered."
            )
            yield Problem((), message, "Return the list of responses.")
        elif value.kind in ("response", "answer", "tensor", "tuple") or (value.kind, held) == (
            "list",
            {"tensor"},
        ):
            message = (
                f"execute returns something other than a list of InferenceResponse ({where}). The request "
                "fails."
            )
            yield Problem((), message, _ONE_EACH)
        elif value.kind == "list" and may_be_many and _is_one_for_all(event):
            yield Problem(
                ("dynamic_batching",)
                if model.config.HasField("dynamic_batching")
                else ("sequence_batching",),
                "The batcher may hand execute several requests, but it returns before it has answered them "
                "all "
                f"({where}). The whole batch then fails with {_MISCOUNT}.",
                _ONE_EACH,
            )
    answers_in_loop = any(
        event.place.in_request_loop and event.given.get(0).kind == "response" for event in trace[".append"]
    )
    answers_later = any(not event.place.in_request_loop for event in trace["pb.InferenceResponse"])
    if answers_in_loop and not answers_later:
        for event in trace["skip"]:
            message = (
                f"execute goes on to the next request with no response to this one ({reading.at(event)}). "
                f"The batch then fails with {_MISCOUNT}."
            )
            yield Problem((), message, "Add a response first, with an error if there is no answer.")


def _is_one_for_all(event: Event) -> bool:
    value = event.value
    is_single = value.whole and len(value.items) == 1
    return is_single or (event.place.in_request_loop and event.place.certain)


@rule("stream-not-decoupled", "warning", RUNNING)
@each_file
def stream_not_decoupled(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model sends a request's responses in a loop, but its config does not make it decoupled. Such a
    model may send only one, so the request fails at the second, or on older releases at the first.
    """
    if reading.setting.decoupled is not False or b"decoupled" in reading.code.data:
        return
    for event in reading.trace[".send"]:
        place, has_flags = event.place, len(event.given.all) > 1 or "flags" in event.given.named
        if event.value.kind == "sender" and place.loop and place.certain and not has_flags:
            yield Problem(
                (),
                f"The code sends a stream of responses ({reading.at(event)}), but the model is not "
                "decoupled. "
                "It may send only one, so the stream breaks off.",
                "Add model_transaction_policy { decoupled: true }, and call it over a stream.",
            )


@rule("stream-never-ends", "warning", RUNNING)
@each_file
def stream_never_ends(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A decoupled Python model sends responses, and nowhere the final flag. Triton never finishes such a
    request: a client, or a calling model, that waits for the end of the stream waits for ever.
    """
    trace = reading.trace
    sends = [event for event in trace[".send"] if event.value.kind == "sender"]
    if not (reading.setting.decoupled and sends) or re.search(rb"FINAL|flags", reading.code.data):
        return
    is_handed_on = any(
        value.kind in ("sender", "request")
        for e in trace["handed"]
        if e.name != "get_input_tensor_by_name"
        for value in e.given.all
    )
    if not is_handed_on and all(len(e.given.all) == 1 and not e.given.is_open for e in trace[".send"]):
        yield Problem(
            ("model_transaction_policy",),
            f"The code sends responses ({reading.at(sends[0])}), but never the final flag. Whoever waits for "
            "the end of the stream waits for ever.",
            "End each request with sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL).",
        )
