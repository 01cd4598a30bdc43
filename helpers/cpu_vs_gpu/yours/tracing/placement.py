"""PyTorch as it is written for a GPU: "cuda" means the CPU, and each tensor's place is noted.

A program that never names the GPU is a straight port, with all its tensors there. One that does
is taken at its word: what it makes and does not move stays on the CPU.
"""

from collections.abc import Container
from sys import _getframe
from typing import Any

import torch
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors

from .autocast import Autocast
from .compiled import keep_the_compiler_out
from .cuda_names import CudaType, is_cuda, show_a_gpu
from .ledger import Ledger, current, role_of
from .libraries import Hooks
from .memory import ELSEWHERE, OTHER, WEIGHTS, Block
from .operators import is_dense
from .prices import copy_price, read_price
from .stand_ins import plain, traced

# The `device` of a tensor that is on the GPU, for libraries and for the user. Passing one of these
# very objects on, as in `torch.ones(3, device=x.device)`, keeps the result there too.
_THERE = _THERE_AS_CPU, _THERE_AS_CUDA = torch.device("cpu"), torch.device("cuda", 0)
_CONSTRUCTORS = {*_device_constructors(), torch.normal}
_T: Any = torch.Tensor


class Placement(TorchFunctionMode):
    def __init__(self, ledger: Ledger, reached: Container[int], hooks: Hooks) -> None:
        super().__init__()
        self.ledger, self.memory = ledger, ledger.memory
        self.calls = 0
        self.makes_on_host = True  # where a tensor that is made from no other would be
        self.leaves: Any = torch.utils.weak.WeakIdKeyDictionary()  # tensors that get a gradient
        self.autocast = Autocast(hooks)
        self._reached = reached  # the ids of the program's inputs, among other things
        self._default: Any = None
        self._handlers: dict[Any, Any] = {
            **dict.fromkeys([_T.to, _T.cuda, _T.cpu], self._move),
            **dict.fromkeys([_T.numpy, _T.tolist, _T.__array__], self._read),
            **dict.fromkeys([_T.device.__get__, _T.is_cuda.__get__], self._where),
            **dict.fromkeys(_CONSTRUCTORS, self._construct),
            _T.type: self._retype,
            _T.type_as: lambda _, tensor, other: self._move(_T.to, tensor, other),
            _T.pin_memory: self._pin,
            _T.record_stream: lambda *_: None,
        }
        show_a_gpu(hooks, ledger, self._wait, self._set_default)
        keep_the_compiler_out(hooks, ledger)
        from_numpy = torch.from_numpy  # a tensor would keep the stand-in out of sight
        hooks.wrap(torch, "from_numpy", lambda array: from_numpy(plain(array)))
        # PyTorch's transformer layers would take this mode as a reason to leave their fast path.
        hooks.wrap(torch.overrides, "has_torch_function", _overrides_functions)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls += 1
        if handler := self._handlers.get(func):
            return handler(func, *args, **kwargs or {})
        if kwargs and "device" in kwargs:
            return self._construct(func, *args, **kwargs)
        if torch.is_autocast_enabled():
            args, kwargs = self.autocast.cast(getattr(func, "__name__", ""), args, kwargs or {})
        before, self.makes_on_host = self.makes_on_host, False
        try:
            return func(*args, **kwargs) if kwargs else func(*args)
        finally:
            self.makes_on_host = before

    def block_of(self, tensor: Any) -> Block:
        """A tensor that was not seen being made is an input, which is on the GPU already."""
        storage = _storage(tensor)
        block = self.memory.blocks.get(id(storage))
        if block is None:
            block = self.memory.hold(storage, _nbytes(tensor, storage), is_input=True)
            self.memory.relabel(block, OTHER, id(tensor) in self._reached)
        # In a backward pass, a saved activation may look like a leaf.
        is_leaf = tensor.requires_grad and tensor.is_leaf and not torch._C._current_autograd_node()
        if block.kind == OTHER and (is_leaf or isinstance(tensor, torch.nn.Parameter)):
            self.label(block, WEIGHTS)
        if is_leaf and tensor not in self.leaves:
            self.leaves[tensor] = True
        return block

    def label(self, block: Block, kind: str) -> None:
        if block.kind != kind and not self.stays(block):
            self.memory.relabel(block, kind, block.upload is not None)

    def stays(self, block: Block) -> bool:
        return block.on_host and self.ledger.names_the_gpu

    def made(self, tensor: Any, on_host: bool, is_stored: bool = True) -> Block:
        storage = _storage(tensor)
        block = self.memory.blocks.get(id(storage))
        if block is None:
            on_host = on_host and not tensor.is_meta
            kind = OTHER if is_stored and not (on_host and self.ledger.names_the_gpu) else ELSEWHERE
            block = self.memory.hold(storage, _nbytes(tensor, storage), kind)
            block.on_host = on_host
        return block

    def _is_gpu(self, device: Any) -> bool:
        if device is _THERE_AS_CPU or device is _THERE_AS_CUDA:
            return True
        if is_cuda(device):
            self.ledger.take_at_its_word()
        return is_cuda(device)

    def _construct(self, func: Any, /, *args: Any, **options: Any) -> Any:
        device = options.get("device")
        device = self._default if device is None and func in _CONSTRUCTORS else device
        if func in (torch.as_tensor, torch.asarray) and args and isinstance(args[0], _T):
            moved = args[0] if device is None else self._move(_T.to, args[0], device)
            return func(moved, *args[1:], **options | {"device": None})
        if for_gpu := self._is_gpu(device):
            options["device"] = "cpu"
        is_pinned = options.pop("pin_memory", False)
        before, self.makes_on_host = self.makes_on_host, not for_gpu
        try:
            result = func(*args, **options)
        finally:
            self.makes_on_host = before
        if isinstance(result, _T) and (for_gpu or is_pinned):
            if func is torch.as_tensor and is_cuda(device):  # it must not share NumPy's memory
                return self._copy(result, on_host=False)
            block = self.made(result, not for_gpu)
            block.is_pinned = is_pinned
            if for_gpu and block.on_host:  # as `ones_like` of a tensor on the CPU
                block.on_host = False
                self.label(block, OTHER)
        return result

    def _move(self, func: Any, tensor: Any, /, *args: Any, **options: Any) -> Any:
        given = [*args, *options.values()]
        if func is not _T.to:
            target, args, options = func.__name__, (), {}
        elif args and isinstance(args[0], _T):
            target, args = self._where(_T.device.__get__, args[0]), (args[0].dtype, *args[1:])
        elif args and not isinstance(args[0], torch.dtype):
            target, args = args[0], args[1:]
        else:
            target = options.pop("device", None)
        for_gpu = self._is_gpu(target)
        # A library may have learnt from C++ that its tensors are really on the CPU.
        for_cpu = str(target) == "cpu" and (type(target) is str or _is_users_call())
        if not for_gpu and not (for_cpu and self.ledger.names_the_gpu):
            if target is None and args:
                return _T.to(tensor, *args, **options)
            return _T.to(tensor, target, *args, **options)
        block, ledger = self.block_of(tensor), self.ledger
        is_named = ledger.names_the_gpu and not any(target is each for each in _THERE)
        if not ledger.names_the_gpu:
            block.on_host = False
        elif for_gpu and is_named and block.upload is not None and block.kind != WEIGHTS:
            # An input's copy belongs to the round trip, and the input itself is not on the GPU.
            self.memory.inputs[block.upload] = 0
            self.memory.inputs.append(_nbytes(tensor))
            self.memory.relabel(block, ELSEWHERE)
            block.on_host = not tensor.is_meta
            tensor = self._copy(tensor, on_host=False)
        elif for_gpu == block.on_host:
            name = "pinned_" * block.is_pinned + ("upload" if for_gpu else "download")
            price = copy_price(name, _nbytes(tensor))
            if block.is_pinned and any(each is True for each in given):  # non_blocking
                price = price._replace(host=read_price().host, device=price.host, waits=False)
            if current.ledger:
                ledger.charge(ledger.line_here(), price)
            tensor = self._copy(tensor, on_host=not for_gpu)
        if args and isinstance(args[0], torch.dtype):
            return _T.to(tensor, *args, **options)
        return _T.to(tensor, None, *args, **options)

    def _retype(self, func: Any, tensor: Any, /, *args: Any, **options: Any) -> Any:
        if args and isinstance(args[0], CudaType):
            return self._move(_T.to, tensor, "cuda", args[0].dtype)
        return func(tensor, *args, **options)

    def _copy(self, tensor: Any, on_host: bool) -> Any:
        """As on a GPU, changing the copy leaves the original alone."""
        with self.ledger.unseen():
            copied = tensor.clone()
        self.made(copied, on_host)
        return copied

    def _pin(self, _: Any, tensor: Any, *__: Any) -> Any:
        pinned = tensor.clone()
        self.made(pinned, on_host=True).is_pinned = True
        return pinned

    def _read(self, func: Any, tensor: Any, /, *args: Any, **options: Any) -> Any:
        result = func(tensor, *args, **options)
        if current.ledger is None:
            return result
        if not self.stays(self.block_of(tensor)):
            self.ledger.copy(self.ledger.line_here(), "download", tensor.nbytes)
        return traced(result, "host") if _is_users_call() else result

    def _where(self, func: Any, tensor: Any) -> Any:
        found = func(tensor)
        if not tensor.is_cpu or tensor.is_nested or tensor.is_mkldnn:
            return found
        if (block := self.memory.blocks.get(id(_storage(tensor)))) and block.on_host:
            return found
        is_shown = self.ledger.names_the_gpu and _is_users_call()
        return is_shown if found is False else _THERE[is_shown]

    def _wait(self, *_: Any, **__: Any) -> None:
        if current.ledger:
            self.ledger.charge(self.ledger.line_here(), read_price())

    def _set_default(self, device: Any) -> None:
        self._default = device if is_cuda(device) else None
        if not self._default:
            torch.set_default_device(device)


def _is_users_call() -> bool:
    """Asked by a handler, which `__torch_function__` has called."""
    return role_of(_getframe(3).f_code.co_filename) == "user"


def _overrides_functions(values: Any) -> bool:
    return any(torch.overrides.is_tensor_like(v) and type(v) not in _PLAIN for v in values)


_PLAIN = torch.Tensor, torch.nn.Parameter


def _storage(tensor: Any) -> Any:
    while _functorch.is_functorch_wrapped_tensor(tensor):  # inside `vmap` and its like
        tensor = _functorch.get_unwrapped(tensor)
    return (tensor if is_dense(tensor) else _values(tensor)).untyped_storage()


def _values(tensor: Any) -> Any:
    with torch._C._DisableTorchDispatch(), torch.no_grad():
        return tensor._values() if tensor.is_sparse else tensor.values()


def _nbytes(tensor: Any, storage: Any = None) -> int:
    if is_dense(tensor):
        return tensor.nbytes if storage is None else storage.nbytes()
    values = _values(tensor)
    indices = tensor.sparse_dim() if tensor.is_sparse else 1
    return values.nbytes + 8 * indices * len(values) * (not tensor.is_nested)
