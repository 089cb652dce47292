"""The whole network: encode each frame, describe the window, refine from coarse to fine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.correlation import PATCHES
from sav_ros.stereo.paper.encoder import ResidualEncoder
from sav_ros.stereo.paper.layers import FRAMES, Conv, as_images, in_chunks, resize
from sav_ros.stereo.paper.prior import DepthPrior
from sav_ros.stereo.paper.update import UpdateBlock
from sav_ros.stereo.paper.upsampling import ConvexUpsampler
from sav_ros.stereo.paper.widths import PUBLISHED, Widths

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SIZE_STEP = 32


@dataclass(frozen=True)
class EncodedView:
    """All that can be computed for one camera's frames without their neighbours in time."""

    features: Tensor
    pyramid: list[Tensor]


@dataclass(frozen=True)
class Encoded:
    """Some consecutive pairs, ready to be part of any window."""

    left: EncodedView
    right: EncodedView
    context: Tensor
    size: tuple[int, int]
    """The images' height and width, before padding."""


class StereoAnyVideo(nn.Module):
    """Disparity for a window of rectified pairs.

    Images are B x T x 3 x H x W RGB from 0 to 255, of any size and type, with T at most 32.
    Disparity is float32 pixels, x_left - x_right.
    """

    def __init__(self, widths: Widths = PUBLISHED) -> None:
        super().__init__()
        self.widths = widths
        self.feature_encoder = ResidualEncoder(widths.hidden)
        self.context_encoder = ResidualEncoder(widths.hidden)
        self.prior = DepthPrior(widths)
        self.adapter = Conv(widths.fusion // 2, widths.hidden // 4, 4, stride=4)
        self.update = UpdateBlock(widths.hidden)
        self.upsampler = ConvexUpsampler(widths.hidden)

    def forward(self, left: Tensor, right: Tensor, iterations: int = 10) -> Tensor:
        """For training: each iteration's result, N x B x T x H x W, coarse scales first.

        N is `iterations` at 1/4 size, plus half as many (rounded down) at each of 1/16 and 1/8.
        """
        window = [self.encode(left, right)]
        results = self._cascade(window, iterations, every_iteration=True)
        return torch.stack([_at_image_size(result, window[0].size) for result in results])

    def match(self, window: Sequence[Encoded], iterations: int) -> Tensor:
        """For inference: the last iteration's result, B x T x H x W."""
        *_, last = self._cascade(window, iterations, every_iteration=False)
        return _at_image_size(last, window[0].size)

    def encode(self, left: Tensor, right: Tensor) -> Encoded:
        """The work that overlapping windows share."""
        images = _normalised(left), _normalised(right)
        views = [EncodedView(self.feature_encoder(x), self.prior.pyramid(x)) for x in images]
        context = self.context_encoder(images[0])
        return Encoded(views[0], views[1], context, (left.shape[3], left.shape[4]))

    def describe(self, window: Sequence[Encoded]) -> tuple[Tensor, Tensor, Tensor]:
        """Left, right and context features at 1/4 size, each led by the prior's channels."""
        left, right = [part.left for part in window], [part.right for part in window]
        left_prior, right_prior = self._adapted_prior(left), self._adapted_prior(right)
        return (
            torch.cat([left_prior, _joined(view.features for view in left)], -1),
            torch.cat([right_prior, _joined(view.features for view in right)], -1),
            torch.cat([left_prior, _joined(part.context for part in window)], -1),
        )

    def _adapted_prior(self, views: Sequence[EncodedView]) -> Tensor:
        first, second, third, fourth = map(_joined, zip(*(v.pyramid for v in views), strict=True))
        size = tuple(4 * side for side in views[0].features.shape[2:4])
        path = self.prior.steadied(third, fourth, second.shape[2:4])
        return in_chunks(
            lambda *maps: self.adapter(partial(self.prior.decoded, size=size)(*maps)),
            FRAMES,
            first,
            second,
            path,
        )

    def _cascade(
        self, window: Sequence[Encoded], iterations: int, every_iteration: bool
    ) -> Iterator[Tensor]:
        """Upsampled disparities: each scale's last, which seeds the next scale, or all."""
        left, right, context = self.describe(window)
        start, context = context.tanh(), context.relu()
        result = torch.zeros_like(left[..., :1], dtype=torch.float32)
        for shrink, count in ((4, iterations // 2), (2, iterations // 2), (1, iterations)):
            pooled = partial(_pooled, shrink)
            hidden, views = pooled(start), (pooled(left), pooled(right), pooled(context))
            disparity = _rescaled(result, hidden.shape[2:4])
            for step in range(count):
                patch = PATCHES[step % len(PATCHES)]
                hidden, disparity = self.update(hidden, disparity.detach(), views, patch)
                if every_iteration or step == count - 1:
                    result = self.upsampler(hidden, disparity)
                    yield result


def _joined(clips: Iterable[Tensor]) -> Tensor:
    return torch.cat(list(clips), FRAMES)


def _pooled(factor: int, clip: Tensor) -> Tensor:
    return clip if factor == 1 else as_images(lambda x: functional.avg_pool2d(x, factor), clip)


def _rescaled(disparity: Tensor, size: tuple[int, ...]) -> Tensor:
    """Resize a disparity map, and its values with it."""
    return resize(disparity, size) * (size[1] / disparity.shape[3])


def _border(side: int) -> tuple[int, int]:
    """The padding before and after one side of an image."""
    missing = -side % _SIZE_STEP
    return missing // 2, missing - missing // 2


def _normalised(images: Tensor) -> Tensor:
    """The network's input as a padded clip with ImageNet's statistics."""
    border = (*_border(images.shape[4]), *_border(images.shape[3]))
    clip = images.movedim(2, -1).float()
    clip = as_images(lambda x: functional.pad(x, border, mode="replicate"), clip).contiguous()
    return (clip / 255 - clip.new_tensor(_IMAGENET_MEAN)) / clip.new_tensor(_IMAGENET_SPREAD)


def _at_image_size(disparity: Tensor, size: tuple[int, int]) -> Tensor:
    """B x T x H x W: enlarged to the padded images, then cut to `size`."""
    height, width = size
    (top, bottom), (left, right) = _border(height), _border(width)
    padded = _rescaled(disparity, (top + height + bottom, left + width + right))
    return padded[:, :, top : top + height, left : left + width, 0]
