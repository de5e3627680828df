"""The next step after a wrong use of pb_utils, by what each release of it has."""

import re
from difflib import get_close_matches

from triton_casebook.explain.near import Values, around
from triton_casebook.versions.milestones import PB_UTILS_NAMES
from triton_casebook.wording import Hit

_CALLS = {  # by a piece of pybind11's list of the supported arguments
    "should not be empty|cannot be an empty": (
        "a tensor in the list is None, or a name is empty. get_input_tensor_by_name and "
        "get_output_tensor_by_name give None for a name that is not there, and for every output of a failed "
        "BLS call: check the names, and has_error()."
    ),
    r"exec\(\): incompatible": (
        "exec takes only decoupled, and that from Triton <<bls-to-decoupled>>: upgrade, or use the "
        "examples of your release's branch."
    ),
    r"from_dlpack\(\): incompatible": "pb_utils.Tensor.from_dlpack takes a name first, then the tensor.",
    r"\.inferenceresponse\(": (
        "InferenceResponse takes output_tensors, a list of pb_utils.Tensor with no None. Releases before "
        "<<error-without-outputs>> need it with an error too: InferenceResponse(output_tensors=[], "
        "error=pb_utils.TritonError(text))."
    ),
    r"\.inferencerequest\(": (
        "InferenceRequest takes model_name and request_id as str, requested_output_names as a list of str, "
        "inputs as a list of pb_utils.Tensor with no None, and model_version, flags and timeout as int. A "
        "keyword that the message does not list is newer than your release."
    ),
    r"\.tritonerror\(|log\w*\(\): incompatible": "TritonError and the Logger take one str: pass str(error).",
    r"\.tensor\(": (
        "Tensor takes a name and a numpy array: use np.array(value), tensor.detach().cpu().numpy(), or "
        "dtype=object for strings. A list, a str or a PyTorch tensor will not do."
    ),
}


_OWNER = re.compile(r"(\w{1,40})\W{1,5}(?:object )?has no attribute")
_SAME_RELEASE = (
    "A custom stub, or a triton_python_backend_utils.py beside the model, must be of the server's release."
)


def wrong_call(hit: Hit) -> Values | None:
    text = around(hit, 8)
    if not re.search(r"backend_utils|numpy_array|model.py|request\(s\)|tensor|dlpack", text):
        return None
    signature = re.search(r"supported:(?:\s|\\n){1,40}1\. (.{30,300})", text)
    if signature and not re.search(r"backend_utils|backend::python|dlpack\(\): incompatible", text):
        return None  # pybind11 words it alike for every library
    return {"step": next((step for call, step in _CALLS.items() if re.search(call, text)), "")}


def missing_name(hit: Hit) -> Values:
    """Whether a later release has the name, or none has."""
    name, found = hit.fields.get("name", ""), _OWNER.search(hit.before[-30:] + hit.words)
    owner = "pb_utils" if not found or found[1].endswith("backend_utils") else found[1]
    since = {
        each: release
        for each, _, release in (word.partition(":") for word in PB_UTILS_NAMES.get(owner, "").split())
    }
    if since.get(name):
        return {"step": f"it came in {since[name]}: upgrade to that or later. {_SAME_RELEASE}"}
    is_open = owner == "pb_utils" and name[:1].isupper()  # its classes and constants are not all listed
    if not since or name in since or is_open or not hit.words.endswith(("'", '"')):
        return {}
    nearest = get_close_matches(name, since, 1)
    guess = f"Did you mean {nearest[0]}? " if nearest else ""
    known = ", ".join(each for each in since if not each.startswith("_"))
    return {
        "step": f"no release up to <<newest-python-backend-read>> has it either. {guess}{owner} has: {known}."
    }
