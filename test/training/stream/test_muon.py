import pytest
import torch

from sav_ros.training.stream.muon import Muon


@pytest.mark.parametrize("shape", [(8, 6, 3, 3), (24, 10, 1, 1)])
def test_it_steps_as_torchs_does_on_the_same_matrix(shape):
    def matrix(kernel):
        return kernel.detach().permute(0, 2, 3, 1).flatten(1).clone()

    torch.manual_seed(0)
    layer = torch.nn.Conv2d(shape[1], shape[0], shape[2])
    start, twin = matrix(layer.weight), matrix(layer.weight)
    ours = Muon([layer], 0.1, torch.float32)
    theirs = torch.optim.Muon([twin], 0.1, weight_decay=0.04, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        layer.weight.grad, layer.bias.grad = torch.randn(shape), torch.randn(shape[0])
        twin.grad = matrix(layer.weight.grad)
        ours.step()
        theirs.step()
    assert (matrix(layer.weight) - twin).norm() < 0.05 * (twin - start).norm()


def test_a_step_leaves_the_mean_output_where_it_was():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Conv2d(6, 8, 3), torch.rand(4, 6, 40, 40) + 5
    optimizer = Muon([layer], 0.1, torch.float32)
    for _ in range(150):
        before = layer(inputs)
    before.square().mean().backward()
    optimizer.step()
    change = layer(inputs) - before
    assert change.mean((0, 2, 3)).abs().max() < 0.1 * change.std()
