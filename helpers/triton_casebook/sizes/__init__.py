"""Message size limits: wire sizes, workloads, the live search for a limit, and pictures.

Names load on first use, so that ``sizes.wire`` costs no pandas or matplotlib.
"""

from triton_casebook.lazy import exports

_MODULES = {
    "TensorSpec": "wire",
    "decode_size": "wire",
    "largest_batch": "wire",
    "message_bytes": "wire",
    "backend_response": "messages",
    "LimitSearch": "search",
    "is_size_refusal": "search",
    "largest_passing": "search",
    "sample_jpeg": "images",
    "send_images": "images",
    "find_limit": "masks",
    "predict_mask": "masks",
    "request_masks": "masks",
    "draw_torchserve_hops": "hops",
    "draw_triton_hops": "hops",
    "draw_batch_sizes": "charts",
    "draw_concurrency": "charts",
    "draw_searches": "charts",
}
__all__ = [*_MODULES]
__getattr__ = exports(__name__, _MODULES)
