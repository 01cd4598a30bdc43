"""PyTorch that names CUDA runs without it, and is priced as it would run there."""

import math
import sys
import time

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset
from tracer_clock import TracerClock

import cpu_vs_gpu as lab
from cpu_vs_gpu.hardware.settings import state_restored


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return TracerClock(monkeypatch)


def meta(*shape, **options):
    return torch.empty(shape, device="meta", **options)


def kernel(function, *args):
    return lab.trace(function, *args).seconds("kernel")


def row_of(traced, text):
    [row] = [row for row in traced.rows if text in row["code"]]
    return row


def test_every_way_of_naming_the_gpu_runs(tmp_path):
    def program(given):
        assert torch.cuda.is_available()
        device = torch.accelerator.current_accelerator()
        torch.save(given, tmp_path / "saved.pt")
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        made = [
            given.cuda(),
            given.to(0, torch.float64),
            given.pin_memory().to(device="cuda:0", non_blocking=True),
            torch.ones(3, device=device),
            torch.as_tensor(np.ones(3), device="cuda"),
            torch.ones_like(given, device="cuda"),
            torch.ones(3).to(given.cuda()),
            torch.ones(3).type_as(given.cuda()),
            torch.cuda.FloatTensor([1, 1, 1]),
            torch.ones(3).type(torch.cuda.FloatTensor),
            torch.load(tmp_path / "saved.pt", map_location="cuda"),
            torch.rand(3, device="cuda", generator=torch.Generator("cuda")) * 0 + 1,
            torch.compile(nn.DataParallel(nn.ReLU()))(torch.ones(3, device=given.cuda().device)),
        ]
        with torch.device("cuda"):
            made.append(torch.ones(3))
        torch.set_default_device("cuda")
        made.append(torch.ones(3))
        end.record()
        torch.cuda.synchronize()
        assert start.elapsed_time(end) > 0 < torch.cuda.max_memory_allocated()
        places = [each.device.type for each in made]
        return places, [each.cpu().tolist() for each in made], torch.cuda.get_device_name()

    before = torch.cuda.is_available, torch.Generator, torch.autocast.__init__
    traced = lab.trace(program, torch.ones(3), card="L4")
    assert traced.result == (["cuda"] * 15, [[1, 1, 1]] * 15, "L4")
    assert "without `torch.compile`" in traced.verdict
    assert before == (torch.cuda.is_available, torch.Generator, torch.autocast.__init__)
    assert (torch.ones(1).device.type, torch._C._len_torch_function_stack()) == ("cpu", 0)


@pytest.mark.parametrize("when", ["earlier", "by a library"])
def test_compiled_code_is_traced_step_by_step_and_still_compiles_afterwards(when):
    network, x, graphs = nn.Sequential(nn.Linear(4, 4), nn.ReLU()), torch.ones(5, 4), []
    options = {"backend": lambda graph, _: graphs.append(graph) or graph, "fullgraph": True}
    plain, wave = lab.trace(lambda: network(x).sin()), lambda v: network(v).sin()
    holder = type("Holder", (nn.Module,), {"forward": lambda self, v: wave(v)})()
    if when == "earlier":
        holder.compile(**options)

    def program():
        if when == "by a library":
            holder.compile(**options)
        return holder(x)

    traced = lab.trace(program)
    assert torch.equal(traced.result, plain.result) and not graphs
    assert "without `torch.compile`" in traced.verdict
    assert "without `torch.compile`" not in plain.verdict
    holder(x)
    assert len(graphs) == 1


def test_a_copy_on_the_gpu_shares_nothing_with_its_original():
    def program(tensor, array):
        tensor.cuda().add_(1)
        torch.as_tensor(array, device="cuda").add_(1)

    tensor, array = torch.zeros(3), np.zeros(3)
    lab.trace(program, tensor, array)
    assert tensor.tolist() == array.tolist() == [0, 0, 0]


def test_what_is_not_moved_stays_on_the_cpu():
    def program(device):
        data = torch.rand(1000, 1000)
        batch = data[:100].to(device)
        product = batch @ torch.ones(1000, 10, device=batch.device)
        return product.cpu().numpy()

    written, ported = lab.trace(program, "cuda"), lab.trace(program, "cpu")
    assert "not moved to the GPU" in row_of(written, "data =")["note"]
    assert (row_of(written, "data =")["operations"], row_of(ported, "data =")["note"]) == (0, "")
    assert row_of(written, "product =")["note"] == ""
    assert (written.waits, ported.waits) == (2, 1)
    assert (written.peak_bytes, ported.peak_bytes) == (444_000, 4_044_000)


def test_moving_an_input_belongs_to_the_round_trip():
    traced = lab.trace(lambda data: data[:10].to("cuda") * 2, torch.ones(1000, 100))
    assert (traced.waits, traced.bytes_in, traced.peak_bytes) == (0, 4000, 8000)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_mixed_precision_trains_with_cudas_rules(device):
    def program(model, x):
        optimiser = torch.optim.AdamW(model.parameters())
        scaler = torch.amp.GradScaler("cuda", init_scale=2)
        with torch.autocast("cuda"):
            hidden = checkpoint(model, x.cuda(), use_reentrant=False)
            chances = hidden.softmax(-1)
            with torch.autocast("cuda", enabled=False):
                exact = x @ x.T
        scaler.scale(chances[:, 0].sum()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimiser)
        scaler.update()
        return hidden.dtype, chances.dtype, exact.dtype, len(optimiser.state), scaler.is_enabled()

    with torch.device(device):
        model, x = nn.Sequential(nn.LayerNorm(8), nn.Dropout(), nn.Linear(8, 8)), torch.rand(4, 8)
    expected = torch.float16, torch.float32, torch.float32, 4, True
    traced = lab.trace(program, model, x)
    assert traced.result == expected
    assert traced.waits == 1  # the scaler asks whether any gradient overflowed


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_tensor_cores_are_priced_when_the_switches_allow_them():
    x, images, filters = meta(8192, 8192), meta(64, 256, 56, 56), meta(256, 256, 3, 3)
    decorated = torch.autocast("cuda", torch.bfloat16)(lambda x: x @ x)
    with state_restored():
        torch.backends.cudnn.allow_tf32 = True
        full, mixed, usual = (
            kernel(torch.mm, x, x),
            kernel(decorated, x),
            kernel(F.conv2d, images, filters),
        )
        torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32 = True, False
        tf32, strict = kernel(torch.mm, x, x), kernel(F.conv2d, images, filters)
    # An H100 sustains 52 TFLOP/s in float32, 400 in TF32 and 780 in bfloat16.
    assert [2 * 8192**3 / each / 1e12 for each in (full, tf32, mixed)] == pytest.approx(
        [52, 400, 700], rel=0.25
    )
    assert strict > 2 * usual


def test_attention_follows_its_dtype_mask_and_dropout():
    def attend(dtype, **options):
        q = meta(2, 16, 8192, 128, dtype=dtype, requires_grad=True)
        return lab.trace(
            lambda q: F.scaled_dot_product_attention(q, q, q, **options).sum().backward(), q
        )

    full, half, double = map(attend, (torch.float32, torch.bfloat16, torch.float64))
    causal, dropped = attend(torch.bfloat16, is_causal=True), attend(torch.float32, dropout_p=0.1)
    assert full.seconds() > 4 * half.seconds() > 6 * causal.seconds()
    scores = 2 * 16 * 8192**2 * 4
    assert dropped.peak_bytes == full.peak_bytes < scores / 8
    assert double.peak_bytes > 2 * scores  # CUDA has no fused kernel for it


@pytest.mark.parametrize("options", [{}, {"fused": True}, {"fused": False}])
def test_an_optimisers_state_from_before_the_trace_is_in_the_peak(options):
    def steps(count):
        for _ in range(count):
            model(x).sum().backward()
            optimiser.step()
            optimiser.zero_grad()

    x = torch.ones(128, 128)
    model = nn.Sequential(*[part for _ in range(8) for part in (nn.Linear(128, 128), nn.GELU())])
    optimiser = torch.optim.Adam(model.parameters(), **options)
    from_nothing = lab.trace(steps, 2).peak_bytes
    assert lab.trace(steps, 1).peak_bytes == pytest.approx(from_nothing, rel=0.02)


def test_a_job_on_meta_tensors_gets_a_time_a_memory_and_no_winner():
    def step(model, x):
        optimiser = torch.optim.Adam(model.parameters())
        for _ in range(2):
            optimiser.zero_grad()
            loss = model(x).sum()
            loss.backward()
            optimiser.step()
        return loss.item()

    with torch.device("meta"):
        model = nn.Sequential(*[nn.Linear(16384, 16384, bias=False) for _ in range(8)])
    traced, weights = lab.trace(step, model, meta(1024, 16384)), 8 * 4 * 16384**2
    products, updates = 23 * 2 * 1024 * 16384**2 / 52e12, 18 * weights / 3e12
    assert traced.seconds() == pytest.approx(2 * (products + updates), rel=0.25)
    assert math.isnan(traced.result)
    assert math.isnan(traced.speedup())
    assert traced.memory == pytest.approx(
        {
            "weights": weights,
            "gradients": weights,
            "optimiser": 2 * weights,
            "activations": weights,
        },
        rel=0.02,
    )
    assert sum(traced.memory.values()) == traced.peak_bytes
    assert "no CPU time to compare" in traced.verdict
    assert "faster" not in traced.verdict
    assert "would not fit" in traced.on("T4").verdict


def test_a_slow_loader_is_told_about_workers(clock):
    class Files(Dataset):
        def __len__(self):
            return 8

        def __getitem__(self, index):
            clock.seconds += 0.01
            return torch.ones(4) * np.ones(4).sum()

    def epoch(loader):
        for batch in loader:
            batch.cuda(non_blocking=True).sum()

    traced = lab.trace(epoch, DataLoader(Files(), 4, pin_memory=True))
    assert (traced.operations, traced.waits) == (2, 0)
    assert row_of(traced, "in loader")["seconds"] == pytest.approx(0.08, rel=0.01)
    assert "num_workers" in traced.verdict


class Slow(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.ones(4)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker takes seconds to start")
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_workers_that_kept_up_with_the_cpu_may_hold_the_gpu_back():
    """On the tracer's clock here, no time passes while the program waits for a batch."""
    traced = lab.trace(lambda: [batch.sum() for batch in DataLoader(Slow(), num_workers=2)])
    assert traced.seconds() >= 4 * 0.02 / 2
    assert "num_workers" in traced.verdict
