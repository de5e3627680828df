"""The readers that catalogue/llm.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.wording import Hit

_ENGINE_FOLDER = {
    r"parse error at line (?!1, column 1\b)\d|invalid literal": {
        "what": "a JSON file, for TensorRT-LLM the engine's config.json, is malformed",
        "step": "run python3 -m json.tool on it, and mend the line and column that the message gives.",
    },
    r"engine file\S* \S*rank[1-9]": {
        "what": "the engine of one MPI rank is missing",
        "step": (
            "copy every rankN.engine into the folder, on every node, and start with a --world_size of "
            "tp_size times pp_size in its config.json."
        ),
    },
    "paths are empty": {
        "what": "TensorRT-LLM was given no engine folder: gpt_model_path is empty or unfilled"
    },
}
_DECODER_ALONE = (
    "a limit of 1 is that of an encoder-decoder's decoder, which got the prompt that is meant for the "
    "encoder. Set encoder_model_path beside gpt_model_path, with a backend and templates that support such "
    "models."
)
_ANOTHER_BACKEND = r"hugectr|\bhps\b|ps\.json|\bfil\b|treelite"  # they use the same JSON library
_ON_A_REQUEST = "requestid|new request|in forward"


def engine_folder(hit: Hit) -> Values | None:
    is_a_requests_json = "json.exception" in hit.words and re.search(_ON_A_REQUEST, hit.lead)
    if is_a_requests_json or re.search(_ANOTHER_BACKEND, around(hit, 2)):
        return None
    return by_words(_ENGINE_FOLDER)(hit)


def which_limit(hit: Hit) -> Values:
    size = {"size": f", of {hit.fields['n']} tokens,"} if "n" in hit.fields else {}
    if hit.number("m") == 1:
        return size | {"step": _DECODER_ALONE}
    if "encoder length" in hit.words.lower():
        return size | {"step": "shorten it, or build the encoder's engine with a larger --max_input_len."}
    if "in the completion" in hit.trail:
        return {
            "with": "together with the tokens asked for",
            "step": "lower max_tokens, or raise max_model_len.",
        }
    return size


def read_lengths(hit: Hit) -> Values:
    """The message has the terms of the sum, then the limit."""
    numbers = [int(each) for each in re.findall(r"\((\d{1,9})\)", around(hit).rpartition("input length")[2])]
    if "input length" not in hit.lead or len(numbers) != 4 or sum(numbers[:3]) <= numbers[3]:
        return {}
    return {"sum": f"({sum(numbers[:3])} against {numbers[3]})"}


_SETTINGS = {
    "worker_path parameter is": {
        "what": "worker_path, in the config, is no longer taken",
        "step": "rename that parameter to executor_worker_path.",
    },
    "guided decoding requires": {
        "what": "guided decoding is on, and the config names no tokenizer",
        "step": "set tokenizer_dir in this model's own config, or remove guided_decoding_backend.",
    },
    "tokenizer info path": {
        "what": "guided decoding cannot find its tokenizer file",
        "step": (
            "make it with generate_xgrammar_tokenizer_info.py, and give its path in the container as "
            "xgrammar_tokenizer_info_path."
        ),
    },
    "have a parameters section": {
        "what": "the config has none of TensorRT-LLM's parameters",
        "step": (
            "start from the tensorrt_llm template of the serving container's version, and fill it in with "
            "fill_template.py."
        ),
    },
    "spawn-processes": {
        "what": "TensorRT-LLM's Python backend cannot run with --disable-spawn-processes",
        "step": "launch without that flag, or set the model's backend to tensorrtllm.",
    },
    "lookahead parameters": {
        "what": "lookahead decoding is asked for, and the config lacks its sizes",
        "step": "set lookahead_window_size, lookahead_ngram_size and lookahead_verification_set_size.",
    },
    "yaml engine config": {
        "what": "the model's YAML file of engine arguments cannot be read",
        "step": "check that model.yaml is in the version folder, and is valid YAML.",
    },
    "logits type": {
        "what": "the backend does not take the type of these logits",
        "step": "set logits_datatype to TYPE_FP32, and build the engine with --logits_dtype float32.",
    },
}


def read_setting(hit: Hit) -> Values | None:
    if "[warning]" in around(hit):
        return None
    return {"refused": f": {hit.fields['value']}"} if "value" in hit.fields else by_words(_SETTINGS)(hit)


_BEFORE_THE_REASON = re.compile(
    r"assertion failed: |\[e(?:rror)?\] |modelinstancestate: |following error: |function: |new request: "
    r"|requestid \d{1,19}: |\[tensorrt-llm error\]|requesterror: |failed to start engine: ",
    re.IGNORECASE,
)
_AFTER_THE_REASON = re.compile(r' \(\S{0,300}\.(?:cpp|cc|cu|h):\d| \(/|\\n|\s\||"\s*}|"$')
# An engine's folder is often named for its precision or its adapter. Only a source file's path tells.
_USERS_PATH = re.compile(r"(?<![\w.])/(?!\S{0,300}\.(?:cpp|cc|cu|h)\b)\S{1,300}")
_AT_LOAD = re.compile("modelinstancestate|failed to load|unavailable|create instance|start engine")
_ON_A_REQUEST_ASSERTIONS = re.compile("requestid|new request|in forward|in ensemble|requesterror|for request")
_ONE_VERSION = (
    "build the engine and take the model templates with the serving container's TensorRT-LLM version"
)
_LOAD_STEP = (
    "run the engine with TensorRT-LLM's examples/run.py in the same container. If that passes, compare the "
    f"parameters in config.pbtxt with the engine's config.json. If it fails, {_ONE_VERSION}."
)
_REQUEST_STEP = (
    "send a short prompt with no optional inputs. If that passes, add them back one at a time, and compare "
    "lengths and batch with the engine's config.json; a failure only under load is a fault inside "
    f"TensorRT-LLM, so try a newer one. If it fails, {_ONE_VERSION}."
)
_STEP_BY_PART = {  # by the source file that the message ends in, or by its words
    "lookahead|medusa|eagle|draft": (
        "it concerns speculative decoding. decoding_mode and its sizes in config.pbtxt must agree with the "
        "engine's --speculative_decoding_mode, --max_draft_len and --max_batch_size; try it without."
    ),
    "lora|peft": (
        "it concerns LoRA. The engine needs the LoRA plugin, with a rank and modules that cover the adapter, "
        "and the lora_cache parameters must have room for it; try a request with no adapter."
    ),
    "prompttuning|prompt_(?:embedding_)?table|prompt ?vocab": (
        "it concerns the prompt table, which also carries image features. Its dtype must be the engine's, "
        "and its rows must fit --max_prompt_embedding_table_size or --max_multimodal_len for the whole batch."
    ),
    "kvcache|kv_cache|kv cache|attention ?window": (
        "it concerns the KV cache. Turn enable_kv_cache_reuse off, leave max_tokens_in_paged_kv_cache and "
        "max_attention_window_size unset, and check free GPU memory; then try a newer TensorRT-LLM."
    ),
    "worldconfig|mpiutils|orchestrator": (
        "it concerns ranks. --world_size, gpu_device_ids and the visible GPUs must agree with tp_size times "
        "pp_size in the engine's config.json."
    ),
    "dims, provided": (
        "the backend feeds the engine in another layout than it was built for, as between 0.6 and 0.7: "
        f"{_ONE_VERSION}, with remove_input_padding."
    ),
    "has invalid shape|executing trt engine failed|getcapacity": (
        "a tensor does not fit the engine. Check that the prompt, batch and beams are within its "
        "config.json, and that it was built for in-flight batching (paged KV cache, no input padding). "
        f"Otherwise {_ONE_VERSION}."
    ),
    "invalid tensor name": (
        "the request, or the ensemble before it, has an input that this backend does not know. Take the "
        "model templates and the client from the serving container's TensorRT-LLM version."
    ),
    "max_?batch_?size|max batch size": (
        "it concerns the batch size. Keep max_batch_size in every config.pbtxt at or below that in the "
        "engine's config.json, or build with a larger one."
    ),
    "maxnewtokens|inputtokenids|input.?len": (
        "it concerns the request's lengths. Send a prompt that is not empty and max_tokens above 0, "
        "together within the engine's max_seq_len. perf_analyzer makes such values up unless it has "
        "--input-data."
    ),
    r"^sto[ilfdu]{1,3}\b": (
        "a parameter that should be a number is not one. Look in config.pbtxt for an empty value or a "
        "placeholder that fill_template.py did not fill."
    ),
    "fmha|cutlass|gemm(?!a)|kernels/|fp8": (
        "it comes from a GPU kernel. Build the engine on the kind of GPU that serves it, with a precision "
        "that it has and with the serving container's version; try it without that plugin or quantisation."
    ),
}


def reason_and_step(hit: Hit) -> Values:
    line = hit.before.rpartition("\n")[2] + hit.words + hit.after.partition("\n")[0]
    *wrappers, innermost = _BEFORE_THE_REASON.split(line.partition("\\n1 ")[0])
    reason = _AFTER_THE_REASON.split(innermost)[0].strip(" .")[:200] if wrappers else ""
    said = _USERS_PATH.sub("", innermost[:400].lower())
    step = next((step for part, step in _STEP_BY_PART.items() if wrappers and re.search(part, said)), "")
    if _ON_A_REQUEST_ASSERTIONS.search(line.lower()):
        return {"reason": reason, "what": "a request", "step": step or _REQUEST_STEP}
    if _AT_LOAD.search(line.lower()):
        return {
            "reason": reason,
            "what": "the engine or its settings, while loading",
            "step": step or _LOAD_STEP,
        }
    return {"reason": reason, "step": step}
