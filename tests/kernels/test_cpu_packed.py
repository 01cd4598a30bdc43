import pytest
import torch

from cpu_vs_gpu.kernels import cpu_packed


@pytest.mark.parametrize("has_onednn", {False, torch.backends.mkldnn.is_available()})
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_bands_make_up_the_product(dtype, has_onednn, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: has_onednn)
    rng = torch.Generator().manual_seed(0)
    x, b = (torch.rand(shape, generator=rng).to(dtype) for shape in [(1100, 70), (70, 33)])
    product = torch.cat(cpu_packed.multiplier(b.T)(x))
    torch.testing.assert_close(product.float(), x.float() @ b.float(), rtol=0.01, atol=0)
