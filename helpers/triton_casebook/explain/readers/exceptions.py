"""The next step for an exception in a Python model, by its words and by when it was raised."""

import re

_FIND_THE_LINE = 'Go to the line that the "At:" list or the traceback names in your code'
_LOAD_STEP = (
    f"it comes from the model's own code or a library, while loading. {_FIND_THE_LINE}, and run it with "
    "plain python3 in the server's container. If it passes only outside, compare package versions and paths."
)
_REQUEST_STEP = (
    f"this comes from the model's code or a library that it calls, not from Triton. {_FIND_THE_LINE}, "
    "print the shape and dtype of what reaches it, and run it with that input."
)
_OTHER_VERSION = (
    "the code was probably written for another version of a library than the server's Python has. "
    "Compare pip freeze in the container with where it works, and pin those versions. Check too that no "
    "file beside model.py has the library's name."
)
_TENSORRT_10 = (
    "TensorRT 10 removed the binding calls. Use num_io_tensors, get_tensor_shape and execute_async_v3, or "
    "an image with TensorRT 8."
)
_LOAD_STEPS = {
    r"tensorrt\..* has no attribute '(?:\w*binding|max_batch_size|execute_async)": _TENSORRT_10,
    "isadirectoryerror|notadirectoryerror": (
        'the path is built wrongly. args["model_repository"] is the model\'s own folder: add '
        'args["model_version"] and the file\'s name.'
    ),
    "does not define module export|failed without raising|compiled against api version": (
        "a compiled package was built for another Python or numpy than the stub runs. Install it inside the "
        "Triton container, with that container's Python version and 'numpy<2'."
    ),
    r"engineargs\S* missing": 'vLLM needs "model" in model.json.',
    r"filenotfounderror|no file or directory|(?:file|path|dir|folder|/).*does not exist|no such file"
    "|not found at": (
        "a file is not where the code looks. The server's working directory is not the model's folder: "
        "build the path from os.path.dirname(__file__), and list it inside the container."
    ),
    "keyerror": (
        "the code reads a key that is not there. In initialize that is usually a parameter that "
        'config.pbtxt lacks: print json.loads(args["model_config"]), and take model.py and its config from '
        "the same version. A model type as the key means that transformers is too old for the model."
    ),
    "'nonetype' object is not subscriptable": (
        "something returned None. In initialize that is usually get_output_config_by_name or "
        "get_input_config_by_name, given a name that config.pbtxt does not have. Take model.py and its "
        "config from the same version."
    ),
    r"'(?!tritonpythonmodel|(?:nonetype|str|bytes|int|float|list|tuple|dict)')[\w.]+' object has no attr": (
        _OTHER_VERSION
    ),
    "jsondecodeerror": (
        "a JSON file that the model reads, such as model.json or a tokenizer's, is empty, a Git LFS "
        "pointer, or has a comment or a trailing comma. Test it with python3 -m json.tool."
    ),
}
_STEPS = {
    "need at least one array|zero-size array|of an empty sequence|arg is an empty|non-empty (?:tensor)?list"
    "|with size 0|division by zero": (
        f"something is empty, as when nothing was detected or the input has no elements. {_FIND_THE_LINE}, "
        "and return an empty tensor or an error for that case. If inputs that have data arrive empty, "
        "install 'numpy<2'."
    ),
    "'(?:str|int|numpy.uint8|numpy.str_)' object has no attribute 'decode'": (
        "the value is not bytes. Only the elements of a TYPE_STRING tensor are: take each from "
        "as_numpy().reshape(-1), and decode it once. For a UINT8 tensor, use array.tobytes().decode()."
    ),
    "could not convert string to float|invalid literal for int": (
        "text that is no number was read as one. A BYTES tensor holds bytes, so decode each element; then "
        "compare the order and types of the fields with the client's. perf_analyzer sends random text "
        "unless it has --input-data."
    ),
    r"features, but|feature.names|feature shape mismatch|number of features": (
        "the model was trained on other columns than it gets. Send the same features in the same order, as "
        "[batch, features], after the same preprocessing."
    ),
    r"must be (?:a )?(?:torch\.)?tensor, not|expected tensor as element": (
        "PyTorch was given something other than its own tensor: use torch.from_numpy(tensor.as_numpy())."
    ),
    "^syntaxerror: (?:not an? |broken png)": (
        "this is Pillow's word for a damaged image: send the whole file's bytes, and decode one element."
    ),
    "cannot handle this data type": (
        "Pillow takes one image, height by width by channels, as uint8: take off the batch dimension, move "
        "the channels last, and use astype(np.uint8)."
    ),
    r"integer \S+ out of bounds for": (
        "numpy 2 refuses a value that does not fit the array's type, where numpy 1 wrapped it. Use a wider "
        "or signed type, or install 'numpy<2'."
    ),
    "'bytes' object has no attribute '(?:read|seek)|embedded null byte": (
        "a file's content was given where a path or a file is meant: wrap it in io.BytesIO."
    ),
    "os.pathlike object, not nonetype": (
        "a path is None: often an environment variable that the server's container lacks, or a tokenizer "
        "file that is not in the model's folder."
    ),
    "negative strides|stride in the given|not c-contiguous|not contiguous": (
        "the array is a flipped or transposed view: pass np.ascontiguousarray(array)."
    ),
    r"np\.ndarray of type numpy\.uint": "PyTorch does not take that type: use array.astype(np.int64) first.",
    "incompatible (?:function|constructor) arguments": (
        "a compiled library got an argument of another type than it lists. Often that is bytes or a numpy "
        "value where it wants a str or an int, or a pb_utils.Tensor with no as_numpy()."
    ),
    r"(?:initialize|execute|finalize|auto_complete_config)\(\) (?:takes|missing)": (
        "Triton calls initialize(self, args), execute(self, requests) and finalize(self), and makes the "
        "class with no arguments. auto_complete_config(config) is a @staticmethod."
    ),
    "^stopiteration": (
        "next() found nothing. Often it looks for a tensor, a parameter or a response that is not there. "
        f"{_FIND_THE_LINE}."
    ),
    "^indexerror: (?:list|tuple) index": (
        "a list is shorter than the code expects: often an empty result, a batch of another size, or "
        f"requests[i] used for the rows of one request. {_FIND_THE_LINE}, and print its length there."
    ),
    "^keyerror": (
        "a dict lacks that key: often a name that differs from the config's or the request's, or bytes where "
        f"a str is meant. {_FIND_THE_LINE}, and print the keys there."
    ),
    "^tritonmodelexception": (
        "search the model's folder for these words. If its own code raises them, the condition there says "
        "what this request lacked: compare it with one that passes. If not, they are a pb_utils call's or "
        "a BLS call's: send the same tensors to that model directly."
    ),
    r"initi?aliz(?:ed|ation) fail|failed to (?:import|initiali[sz]e)": (
        "a library could not start, and may hide its first error. Import it with plain python3 in the "
        "server's container, and look above this message for a missing shared library (LD_LIBRARY_PATH) or "
        "GPU."
    ),
    "'tritonpythonmodel' object has no attribute": (
        "nothing set that attribute on self. Set it in initialize(self, args), under exactly that name. If "
        "finalize raised this, initialize had failed: look for its error above."
    ),
    "nameerror|unboundlocalerror": (
        "the name is not imported, or not set on the path that this call took, as after an error that an "
        f"except hid. {_FIND_THE_LINE}."
    ),
    "could not be broadcast|values to unpack|out of bounds for|too many indices|array of size 1|size-1 arr"
    "|expected 2d array|axes don't match|must match the size of tensor"
    "|truth value of an array|number of dims|dimension out of range|dimensional arrays can be"
    r"|numpy\.\w+' has no len|0-d array|'list' object cannot be interpreted|object too deep": (
        "an array has another shape than the code expects. With max_batch_size above 0, every tensor comes "
        f"with the batch in front, and must go back with it. {_FIND_THE_LINE}, and print the shapes there."
    ),
    r"numpy\.object_|bytes-like object is required|not 'bytes'|not bytes|not ndarray|not numpy\.|unhashable "
    r"type: 'numpy"
    "|must be str, bytes": (
        "text is in another form than the code expects. A BYTES tensor comes as an array of bytes: use "
        "[each.decode() for each in array.reshape(-1)]. Return text as an array of dtype object."
    ),
    "multiple of element size": (
        "np.frombuffer was given another dtype than the bytes were written in. Use the client's, or declare "
        "the tensor with its real type and use as_numpy alone."
    ),
    r"'(?:list|tuple|dict|tensor)' object has no attribute '(?:astype|shape|dtype|tobytes|as_numpy)": (
        "the value is not a numpy array. Convert it first, with np.array(value), or "
        "value.detach().cpu().numpy() for a PyTorch tensor."
    ),
    r"tensorrt\..* has no attribute '(?:\w*binding|execute_async)": _TENSORRT_10,
    "positional argument": (
        f"a call does not fit its function. {_FIND_THE_LINE}. If the function is a library's, the server's "
        "Python probably has another version of it: compare pip freeze with where it works."
    ),
    r"unexpected keyword|module '[\w.]+' has no attribute|importerror": _OTHER_VERSION,
    "'nonetype'": (
        "something that the code used is None. Often it is a lookup that found nothing: a tensor by its "
        "name, an optional input, the output of a failed BLS call, an image that did not decode, or an id "
        f"that a store does not have. {_FIND_THE_LINE}, and see where that value came from."
    ),
    "jsondecodeerror": (
        "the text given to json.loads is empty or no JSON. Decode one element of the BYTES tensor, since "
        "str() of bytes adds b'...', and send it with json.dumps."
    ),
}
_SAME_MERLIN = (
    "Merlin's packages must be the same when exporting and serving, so use one container for both. Send "
    "the columns of the workflow's input schema, with its dtypes."
)
_LIBRARY_STEPS = {
    "merlin": _SAME_MERLIN,
    "nvtabular": _SAME_MERLIN,
    "vllm": "Try the same model and arguments with vLLM alone, and keep the vLLM that the image came with.",
    "tensorrt_llm": "The engine, the model's templates and the container need one TensorRT-LLM version.",
}


def step_for(exception: str, *, is_at_load: bool, library: str) -> str:
    """``exception`` is "Name: message", and ``library`` the package that raised it, if any."""
    message = exception.lower().replace("\\'", "'")
    if message.startswith("keyerror") and library == "transformers" and is_at_load:
        return (
            "the key is probably a model type that this transformers is too old for: upgrade it in the "
            "server's Python."
        )
    steps = [*(_LOAD_STEPS.items() if is_at_load else ()), *_STEPS.items()]
    fitting = (step for words, step in steps if re.search(words, message))
    step = next(fitting, _LOAD_STEP if is_at_load else _REQUEST_STEP)
    return f"{step} {_LIBRARY_STEPS.get(library, '')}"


def step_by_words(exception: str) -> str:
    """Empty unless the exception's own words suggest one."""
    return next((step for words, step in _STEPS.items() if re.search(words, exception.lower())), "")
