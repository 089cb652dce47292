"""A training run from start to finish: processes, data, starting weights, loop and export."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import distributed

from sav_ros.errors import InputError, SettingsError
from sav_ros.recordings.files import Output, claimed
from sav_ros.stereo.devices import torch_device
from sav_ros.stereo.paper.checkpoint import checkpoint_of, load_network, load_prior
from sav_ros.stereo.paper.network import StereoAnyVideo
from sav_ros.stereo.paper.widths import Widths
from sav_ros.stereo.stream.network import StreamNetwork
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights
from sav_ros.training.checkpoint import read_checkpoint
from sav_ros.training.folder_clips import FolderClips
from sav_ros.training.frame import Frame
from sav_ros.training.loop import Course, rank, train
from sav_ros.training.paper.course import PaperCourse
from sav_ros.training.scenes.clips import random_clip
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream.course import StreamCourse
from sav_ros.training.stream.export import export_stream

CHECKPOINT = "checkpoint.pt"


def run(settings: TrainingSettings, folder: Path) -> list[float]:
    """Train into `folder/checkpoint.pt`, resuming from it if it is there. Returns the losses."""
    checkpoint = folder / CHECKPOINT
    resumed = read_checkpoint(checkpoint) if checkpoint.exists() else None
    if resumed and resumed["model"] != settings.model:
        raise InputError(f"{folder} holds a run of the {resumed['model']} model; set --model")
    on_gpu = settings.device == "cuda"
    device = torch_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_gpu else "cpu")
    cv2.setNumThreads(1)
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng([settings.seed, rank(), resumed["step"] if resumed else 0])
    clips = _Mixture(settings)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if rank() == 0:
            stack.enter_context(claimed(checkpoint))
        course: Course
        if settings.model == "stream":
            stream = _stream_network(settings, resumed)
            course = StreamCourse(stream, settings, clips, rng, device, stack)
        else:
            network = _paper_network(settings, resumed)
            course = PaperCourse(network, settings.batch, clips, rng, device)
        if "RANK" in os.environ:
            distributed.init_process_group("nccl" if on_gpu else "gloo")
            stack.callback(distributed.destroy_process_group)
        return train(course, settings, checkpoint, resumed)


def export(source: Path, folder: Path, overwrite: bool) -> Path:
    """Write the file that `weights=` takes, from a run's folder or checkpoint. Returns its path."""
    checkpoint = source / CHECKPOINT if source.is_dir() else source
    state = read_checkpoint(checkpoint)
    path = folder / ("stream.npz" if state["model"] == "stream" else "paper.pth")
    with Output(path, inputs=[checkpoint], overwrite=overwrite) as output:
        if state["model"] == "stream":
            export_stream(state["average"]).save(output.draft(path))
        else:
            torch.save(checkpoint_of(_stored_paper_network(state)), output.draft(path))
    return path


@dataclass
class _Mixture:
    """`Clips` of the settings. Another process gets the settings alone, and opens its own files."""

    settings: TrainingSettings

    def __post_init__(self) -> None:
        data, self._size = self.settings.data, (self.settings.width, self.settings.height)
        self._own = FolderClips(Path(data), self._size) if data else None

    def __reduce__(self) -> tuple[type, tuple[TrainingSettings]]:
        return _Mixture, (self.settings,)

    def __call__(self, rng: Generator, length: int) -> Iterator[Frame]:
        if self._own and rng.random() < self.settings.data_share:
            return self._own.clip(rng, length)
        return random_clip(rng, self._size, length)


def _stream_network(settings: TrainingSettings, resumed: dict[str, Any] | None) -> StreamNetwork:
    if resumed:
        return StreamNetwork.holding(resumed["network"])
    if not settings.start:
        return StreamNetwork()
    path = SHIPPED if settings.start == "shipped" else settings.start
    return StreamNetwork.holding(StreamWeights.load(path).tensors)


def _paper_network(settings: TrainingSettings, resumed: dict[str, Any] | None) -> StereoAnyVideo:
    if resumed:
        return _stored_paper_network(resumed)
    if settings.start:
        return load_network(settings.start)
    if not settings.prior:
        raise SettingsError(
            "the paper model starts from --prior video_depth_anything_vits.pth "
            "(github.com/DepthAnything/Video-Depth-Anything), or from --start WEIGHTS"
        )
    load_prior(network := StereoAnyVideo(), settings.prior)
    return network


def _stored_paper_network(state: dict[str, Any]) -> StereoAnyVideo:
    network = StereoAnyVideo(Widths(**state["widths"]))
    network.load_state_dict(state["network"])
    return network
