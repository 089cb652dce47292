"""A training run from start to finish: processes, data, starting weights, loop."""

import os
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import distributed

from sav_ros.training.loop import rank, read_checkpoint, train
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream_course import StreamCourse
from sav_ros.training.synthetic import random_clip


def run(settings: TrainingSettings, folder: Path) -> list[float]:
    """Train into `folder/checkpoint.pt`, resuming from it if it is there. Returns the losses."""
    checkpoint = folder / "checkpoint.pt"
    resumed = read_checkpoint(checkpoint) if checkpoint.exists() else None
    folder.mkdir(parents=True, exist_ok=True)
    device = torch.device("cpu")
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
    cv2.setNumThreads(1)
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng([settings.seed, rank(), resumed["step"] if resumed else 0])
    course = StreamCourse(
        settings, lambda r: random_clip(r, (settings.width, settings.height)), rng, device
    )
    return train(course, settings, checkpoint, resumed)
