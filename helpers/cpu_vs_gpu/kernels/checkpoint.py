"""A Llama-style model's weights under Hugging Face's names, checked before a kernel sees them."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from ..hardware import cupy as cp
from ..hardware.arrays import dtype_name, is_tensor

EMBEDDING = "model.embed_tokens"
HEAD_SIZES = 32, 64, 128
_MOST_CONTEXT = 2**17


def check_settings(bits: int, context: int, rope_theta: float, eps: float) -> None:
    if bits not in (16, 8, 4):
        raise ValueError(f"bits must be 16, 8 or 4, not {bits!r}.")
    if not 1 <= operator.index(context) <= _MOST_CONTEXT:
        raise ValueError(f"context must be from 1 to {_MOST_CONTEXT:,}, not {context:,}.")
    if not (1 <= rope_theta < math.inf and 0 < eps < math.inf):
        raise ValueError(f"rope_theta must be 1 or more and eps above 0: {rope_theta}, {eps}.")


def checked_prompt(
    prompt: Iterable[int], count: int, vocabulary: int, context: int
) -> tuple[list[int], int]:
    """Its tokens, and the steps that `count` more will take."""
    tokens = [operator.index(token) for token in prompt]
    if not tokens or not all(0 <= token < vocabulary for token in tokens):
        raise ValueError(f"prompt must be one or more tokens from 0 to {vocabulary - 1}.")
    if operator.index(count) < 0:
        raise ValueError(f"count must be 0 or more, not {count}.")
    if (steps := len(tokens) + count - 1) > context:
        raise ValueError(f"That needs context={steps}, and this decoder has {context}.")
    return tokens, steps


class Checkpoint:
    """The sizes follow from the shapes, except for the number of heads."""

    def __init__(self, weights: Mapping[str, Any], heads: int) -> None:
        if not isinstance(weights, Mapping):
            raise TypeError("weights must be a dict of arrays, such as a model's state_dict().")
        self._weights, self.heads = weights, operator.index(heads)
        self.output = "lm_head" if "lm_head.weight" in weights else EMBEDDING
        self.layers = sum(name.endswith("q_proj.weight") for name in weights)
        self.vocabulary, self.width = self._matrix_shape(EMBEDDING)
        self.hidden, queries, keys = (
            self._matrix_shape(f"model.layers.0.{name}_proj")[0]
            for name in ("mlp.gate", "self_attn.q", "self_attn.k")
        )
        if queries not in [size * heads for size in HEAD_SIZES]:
            raise ValueError(
                f"A head's size must be one of {HEAD_SIZES}, but {heads} share {queries} rows."
            )
        self.head_size = queries // self.heads
        self.kv_heads = keys // self.head_size
        if keys % self.head_size or heads % self.kv_heads:
            raise ValueError(f"{heads} heads cannot share {keys} rows of keys evenly.")
        self._check_shapes(queries, keys)

    def load(self, name: str, dtype: str = "float16") -> Any:
        """As a CuPy array, which may share the original's memory."""
        array = self._weights[f"{name}.weight"]
        if is_tensor(array):  # CuPy may have no bfloat16
            array = array.detach().half() if dtype == "float16" else array.detach().float()
            array = cp.from_dlpack(array) if array.is_cuda else array.cpu().numpy()
        array = cp.asarray(array).astype(dtype, copy=False)
        if not cp.isfinite(array).all():
            raise ValueError(f"{name}.weight must be finite in {dtype}.")
        return array

    def _shape(self, name: str) -> tuple[int, ...]:
        array = self._weights.get(f"{name}.weight")
        if array is None:
            raise ValueError(f"weights has no '{name}.weight', as a Llama checkpoint would.")
        if not hasattr(array, "dtype") or "float" not in dtype_name(array):
            raise TypeError(f"{name}.weight must be an array of floats.")
        return tuple(array.shape)

    def _matrix_shape(self, name: str) -> tuple[int, ...]:
        shape = self._shape(name)
        if len(shape) != 2 or 0 in shape:
            raise ValueError(f"{name}.weight must be a matrix, not of shape {shape}.")
        return shape

    def _check_shapes(self, queries: int, keys: int) -> None:
        width, hidden = self.width, self.hidden
        of_layer = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (queries, width),
            "self_attn.k_proj": (keys, width),
            "self_attn.v_proj": (keys, width),
            "self_attn.o_proj": (width, queries),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (hidden, width),
            "mlp.up_proj": (hidden, width),
            "mlp.down_proj": (width, hidden),
        }
        shapes = {"model.norm": (width,), EMBEDDING: (self.vocabulary, width)}
        shapes[self.output] = shapes[EMBEDDING]
        for layer in range(self.layers):
            shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in of_layer.items()}
        for name, shape in shapes.items():
            if self._shape(name) != shape:
                raise ValueError(f"{name}.weight must have shape {shape}, not {self._shape(name)}.")
        # Leaving out a bias, say, would give fluent but wrong text.
        if unused := self._weights.keys() - {f"{name}.weight" for name in shapes}:
            raise ValueError(f"Only plain Llama layers are decoded, which have no '{min(unused)}'.")
