"""The residual encoder, used once for matching features and once for context."""

from torch import Tensor, nn

from sav_ros.stereo.paper.layers import Conv


def _standardised(clip: Tensor) -> Tensor:
    """Instance normalisation. torch's own would transpose the clip there and back."""
    centred = clip.float() - clip.float().mean((2, 3), keepdim=True)
    return centred * (centred.square().mean((2, 3), keepdim=True) + 1e-5).rsqrt()


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = Conv(inputs, outputs, 3, stride)
        self.second = Conv(outputs, outputs, 3)
        self.shortcut = Conv(inputs, outputs, 1, stride)

    def forward(self, clip: Tensor) -> Tensor:
        change = _standardised(self.first(clip)).relu_()
        change = _standardised(self.second(change)).relu_()
        return (_standardised(self.shortcut(clip)) + change).relu_()


class ResidualEncoder(nn.Module):
    """Normalised RGB to 3/4 of `width` channels at 1/4 size. Each frame stands alone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half, most = width // 2, 3 * width // 4
        self.stem = Conv(3, half, 7, stride=2)
        self.stages = nn.Sequential(
            *(
                nn.Sequential(ResidualBlock(before, after, stride), ResidualBlock(after, after))
                for before, after, stride in ((half, half, 1), (half, most, 2), (most, width, 1))
            )
        )
        self.output = Conv(width, most, 1)
        for module in self.modules():
            if isinstance(module, Conv):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, images: Tensor) -> Tensor:
        return self.output(self.stages(_standardised(self.stem(images)).relu_()))
