"""A matrix product in a 16-bit format at the CPU's best, through PyTorch's copy of oneDNN."""

from collections.abc import Callable
from typing import Any

import torch

_BAND = 512  # rows: larger results would need new memory at every call, which is slow


def multiplier(weights: Any) -> Callable[[Any], list[Any]]:
    """A function from a tensor `x` to `x @ weights.T`, as a list of bands of rows.

    Where oneDNN has code for this CPU and format, the weights are put in its own order once.
    """
    onednn, short_name = torch.ops.mkldnn, {torch.bfloat16: "bf16", torch.float16: "fp16"}
    is_supported = f"_is_mkldnn_{short_name[weights.dtype]}_supported"
    if not (torch.backends.mkldnn.is_available() and getattr(onednn, is_supported)()):
        return lambda x: [band @ weights.T for band in x.split(_BAND)]
    packed = onednn._reorder_linear_weight(weights.contiguous(), _BAND)
    return lambda x: [
        onednn._linear_pointwise(band, packed, None, "none", [], "") for band in x.split(_BAND)
    ]
