"""Greedy decoding of a Llama-style model, one text at a time: launches `decode.cu`."""

import functools
import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..hardware import cupy as cp
from .checkpoint import EMBEDDING, HEAD_SIZES, Checkpoint, check_settings, checked_prompt
from .cuda import CudaKernel, cuda_kernel, read_source
from .overlap import Launch, overlapping_graph
from .prefill import TOKEN_MULTIPLE, Layer, Matrix, Prefill
from .quantized import GROUP, quantize

_ROWS, _THREADS = 8, 128  # of a block of a product
_BLOCKS_A_HEAD = 8
_SLICES_A_HEAD = 16  # as in decode.cu
_PREFETCHED = 9 * 2**20, 6 * 2**20  # bytes, by attention and by its output
_SHORT_PROMPT = 8  # so few tokens are about as quick one at a time
_SOURCE = read_source("decode")
_PRODUCTS = "query_key_value", "add_product", "gate_and_up", "score_tokens"
_products = {
    bits: {name: cuda_kernel(_SOURCE, f"{name}<{bits}>") for name in _PRODUCTS}
    for bits in (16, 8, 4)
}
_attend = {size: cuda_kernel(_SOURCE, f"attend<{size}>") for size in HEAD_SIZES}
_embed, _choose = cuda_kernel(_SOURCE, "embed"), cuda_kernel(_SOURCE, "choose")


class Decoder:
    """A copy of `weights` in 16, 8 or 4 bits, with a cache for `context` positions.

    `weights` are named as in a Hugging Face Llama checkpoint. `logits` holds the scores behind the
    latest token. A token reads `nbytes` of weights, in `launches` kernels.
    """

    def __init__(
        self,
        weights: Mapping[str, Any],
        *,
        heads: int,
        rope_theta: float,
        eps: float = 1e-5,
        bits: int = 16,
        context: int = 1024,
    ) -> None:
        check_settings(bits, context, rope_theta, eps)
        model = Checkpoint(weights, heads)
        self.bits, self.context, self.nbytes = int(bits), int(context), 0
        self._tokens = cp.zeros(context + TOKEN_MULTIPLE, "int32")
        self._position, self._prompt_length = cp.zeros(1, "int32"), cp.zeros(1, "int32")
        # A graph holds only addresses, so this list is what keeps the arrays alive.
        self._launches: list[Launch] = []
        self._plan(model, np.float32(math.log2(rope_theta)), np.float32(eps))
        self.launches = len(self._launches)
        self._graph = overlapping_graph(self._launches)

    def generate(self, prompt: Iterable[int], count: int) -> list[int]:
        """The `count` tokens that follow `prompt`."""
        tokens, steps = checked_prompt(prompt, count, len(self.logits), self.context)
        self._tokens[: len(tokens)] = cp.asarray(np.array(tokens, "int32"))
        self._prompt_length.fill(len(tokens))
        cached = len(tokens) - 1 if len(tokens) > _SHORT_PROMPT else 0
        self._prefill.fill_caches(self._tokens, cached)
        self._position.fill(cached)
        for _ in range(cached, steps):
            self._graph.launch()
        return self._tokens[len(tokens) : steps + 1].tolist()

    def step(self, position: int) -> None:
        """For timing: queue one token's work at `position`, on whatever the cache holds."""
        if not 0 <= operator.index(position) < self.context:
            raise ValueError(f"position must be from 0 to {self.context - 1}, not {position}.")
        self._position.fill(position)
        self._graph.launch()

    def _plan(self, model: Checkpoint, log2_theta: np.float32, eps: np.float32) -> None:
        heads, kv_heads, size = model.heads, model.kv_heads, model.head_size
        context = self.context + -self.context % TOKEN_MULTIPLE
        position, width = self._position, model.width
        x, gained, hidden, queries, mixed, logits = (
            _padded(cp.zeros(length, "float32"), GROUP)
            for length in (width, width, model.hidden, heads * size, heads * size, model.vocabulary)
        )
        self.logits = logits[: model.vocabulary]
        squares = cp.zeros(len(x) // _ROWS, "float32")
        normed = gained, squares, np.float32(width), eps
        blocks = min(_BLOCKS_A_HEAD, -(-context // 256))
        parts, finished = cp.zeros((heads, blocks, size + 2), "float32"), cp.zeros(heads, "uint32")
        layers = [f"model.layers.{number}" for number in range(model.layers)]
        norms = [*(f"{layer}.input_layernorm" for layer in layers), "model.norm"]
        pack = functools.partial(_packed, bits=self.bits)

        def handed_on(next_norm: str) -> tuple[Any, ...]:
            return _padded(model.load(next_norm, "float32"), _ROWS), x, gained, squares

        table = _padded(model.load(EMBEDDING), 1, _ROWS)
        inputs: tuple[Any, ...] = table, self._tokens, position
        before = handed_on(norms[0])
        self._add(_embed, (table.shape[1] // _ROWS,), _ROWS, *inputs, *before)
        self._prefill = Prefill(table, [], heads, self.bits, np.float32(width), eps, log2_theta)
        for layer, next_norm in zip(layers, norms[1:], strict=True):
            cache = cp.zeros((2, kv_heads, context, size), "float16")
            q, k, v, out = (model.load(f"{layer}.self_attn.{name}_proj") for name in "qkvo")
            gate, up, down = (model.load(f"{layer}.mlp.{n}_proj") for n in ("gate", "up", "down"))
            qkv = pack(cp.concatenate([_halves_in_turn(q, size), _halves_in_turn(k, size), v]))
            both = pack(_halves_in_turn(cp.concatenate([gate, up]), 2 * model.hidden))
            out, down = pack(out), pack(down)
            halfway, after = handed_on(f"{layer}.post_attention_layernorm"), handed_on(next_norm)
            self._prefill.layers.append(Layer(before[0], qkv, cache, out, halfway[0], both, down))
            before = after

            inputs = position, heads, kv_heads, size, context, log2_theta
            self._add_product("query_key_value", qkv, *normed, *inputs, queries, cache)
            inputs = queries, cache, position, kv_heads, context, parts, finished, mixed
            later = both[0].view("uint8").ravel()
            slices = _slices(later, heads * _SLICES_A_HEAD, 0)
            self._add(_attend[size], (heads, blocks), 512, *inputs, *slices)
            slices = _slices(later, len(out[0]) // _ROWS, 1)
            self._add_product("add_product", out, mixed, *halfway, *slices)
            self._add_product("gate_and_up", both, *normed, hidden)
            self._add_product("add_product", down, hidden, *after, later, 0, 0)
        self._add_product("score_tokens", pack(model.load(model.output)), *normed, logits)
        text = self._prompt_length, position, self._tokens
        self._add(_choose, (1,), 1024, logits, model.vocabulary, *text)

    def _add(self, kernel: CudaKernel, grid: tuple[int, ...], threads: int, *args: Any) -> None:
        args = tuple(np.int32(arg) if isinstance(arg, int) else arg for arg in args)
        self._launches.append((kernel, grid, (threads,), args))

    def _add_product(self, name: str, matrix: Matrix, *args: Any) -> None:
        weights, scales = matrix
        self.nbytes += weights.nbytes + (scales.nbytes if self.bits < 16 else 0)
        kernel, pieces = _products[self.bits][name], weights[0].nbytes // 16
        self._add(kernel, (len(weights) // _ROWS,), _THREADS, weights, scales, pieces, *args)


def _padded(array: Any, *multiples: int) -> Any:
    """A copy with more zeros, so that no kernel has an edge to watch for."""
    shape = tuple(length + -length % m for length, m in zip(array.shape, multiples, strict=True))
    padded = cp.zeros(shape, array.dtype)
    padded[tuple(slice(length) for length in array.shape)] = array
    return padded


def _slices(later: Any, count: int, half: int) -> tuple[Any, int, int]:
    """For `prefetch_slice`: they lie in the first or the second half of `count` equal parts."""
    room = len(later) // count // 256 * 128
    return later[half * room :], 2 * room, min(room, _PREFETCHED[half] // count // 128 * 128)


def _halves_in_turn(matrix: Any, rows: int) -> Any:
    """In each run of that many rows, those of its first and second half take turns."""
    return matrix.reshape(-1, 2, rows // 2, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def _packed(matrix: Any, bits: int) -> Matrix:
    """Weights and scales as `Rows` reads them. Columns move only within their scale's group."""
    matrix = _padded(matrix, _ROWS, GROUP)
    dealt = matrix.reshape(-1, 32 // bits, bits, 4).swapaxes(1, 2).copy().reshape(matrix.shape)
    if bits == 16:
        return dealt, cp.zeros(_ROWS, "float16")
    packed = quantize(dealt, bits)
    by_block = packed.scales.reshape(len(matrix) // _ROWS, _ROWS, -1)
    signed = packed.codes ^ np.uint8(0x80 if bits == 8 else 0x88)
    return signed, by_block.swapaxes(1, 2).copy()
