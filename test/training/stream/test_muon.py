import pytest
import torch

from sav_ros.training.stream.muon import Muon


@pytest.mark.parametrize("shape", [(8, 6, 3, 3), (24, 10, 1, 1)])
def test_it_steps_as_torchs_does_on_the_same_matrix(shape):
    def matrix(kernel):
        return kernel.permute(0, 2, 3, 1).flatten(1).clone()

    generator = torch.Generator().manual_seed(0)
    kernel = torch.randn(shape, generator=generator)
    start, twin = matrix(kernel), matrix(kernel)
    ours = Muon([kernel], 0.1, torch.float32)
    theirs = torch.optim.Muon([twin], 0.1, weight_decay=0.04, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        kernel.grad = torch.randn(shape, generator=generator)
        twin.grad = matrix(kernel.grad)
        ours.step()
        theirs.step()
    assert (matrix(kernel) - twin).norm() < 0.05 * (twin - start).norm()
