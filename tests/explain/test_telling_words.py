"""A word beside a known message changes its reading. The texts follow public reports; model-labelled."""

import pytest

from triton_casebook.explain import explain

NO_CONFIG = "Poll failed for model directory '{0}': failed to open text file for read /m/{0}/config.pbtxt: No"
STOPPING = (
    "Signal (15) received.\na related model 'a' to a load/unload request is currently loading or unloading"
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Reason:       Error\n      Exit Code:    137", "liveness"),
        ("Reason:       OOMKilled\n      Exit Code:    137", "more memory than its limit"),
        ("LLVM ERROR: out of memory", "With memory to spare"),
        ("CUDA runtime error in cudaMallocAsync(ptr, mCudaSt\nream): out of memory (/app/a.h:1)", "KV cache"),
        ("unknown Execution Accelerator 'tensorrt' is requested", "that name is right"),
        ("unknown Execution Accelerator 'trt' is requested", "correct the name"),
        (STOPPING, "told to stop"),
        ("unable to load shared library: %1 is not a valid Win32 application", "another processor"),
        ("Failed to open serialized model file: models/a/1/model.dali", "pipeline.serialize"),
        ("warmup setting expects 62 bytes, but the data provided from img.pngonly has 40 bytes", "raw bytes"),
        ("archive_write_header() failed with error code = -25 error message is Hard-link tar", "a link"),
        ("archive_write_header() failed with error code = -25: Path contains '..'", "outside"),
        ("Cannot deserialize plugin RPROI_TRT", "'RPROI_TRT'"),
        ("Incomplete inference; response appeared out of order", "several instances or GPUs"),
        ("> GET /api/status HTTP/1.1\n> Host:\n>\n< HTTP/1.1 404 Not Found", "Host header is empty"),
        ("Thread [0] had error: cannot reshape array of size 1 into shape (1,33)", "--shape"),
        (NO_CONFIG.format(1), "one level up"),
    ],
)
def test_the_telling_word_is_used(text, words):
    (found,) = explain(text).diagnoses
    assert words in found.summary + found.advice


def test_a_numbered_folder_among_named_ones_is_no_version_folder():
    result = explain("\n".join(NO_CONFIG.format(name) for name in (1654584802, "penguin")))
    assert {found.code for found in result.diagnoses} == {"no-config"}
    assert "one level up" not in str(result)
