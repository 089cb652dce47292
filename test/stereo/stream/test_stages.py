"""The kernels around the network, against their twins."""

import cv2
import numpy as np
import pytest
import stream_twins as twins
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_twins import blocks, doubled, generators, shifted, sides, surfaces

from sav_ros.stereo.stream import choice, layout, parts
from sav_ros.stereo.stream.edges import snap
from sav_ros.stereo.stream.evidence import SKIPPED, Inputs, write_evidence
from sav_ros.stereo.stream.first_match import UNMATCHED
from sav_ros.stereo.stream.layout import COARSE, SMOOTH
from sav_ros.stereo.stream.memory import Maps
from sav_ros.stereo.stream.scaled import LEAST_CONFIDENCE, restore
from sav_ros.stereo.stream.vote import vote

widths = st.integers(16, 45)


def noise(rng, *shape, dtype=np.uint8):
    return rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype)


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("channels", [144, 192, layout.STAGES[0].channels])
@settings(max_examples=3)
@given(generators, sides, st.booleans())
def test_evidence(index, channels, rng, width, remembers):
    stage = layout.stages_reading(channels)[index]
    h, w = 32 // stage.stride, width // stage.stride
    inputs = Inputs(
        stage.stride, stage.table, stage.context, stage.unread, remembers,
        surfaces(rng, 11, h, w) - 14, noise(rng, 4, h, w, 1, dtype=np.uint32),
        noise(rng, *(n // min(index + 1, 2) for n in (h, w)), stage.carried),
        noise(rng, layout.SURROUNDINGS, h, w), -2, 12,
        noise(rng, 8, width // 4, 64, dtype=np.uint16),
        surfaces(rng, 16, width // 2), *noise(rng, 2, 16, width // 2, dtype=np.uint32),
        *noise(rng, 2, 2 * h, 2 * w),
    )  # fmt: skip
    (part,) = parts.bands(h, w, 1, 0)
    candidates, out = (
        np.empty((len(stage.taps), h * w), np.float32),
        np.empty((h * w, stage.channels), np.uint8),
    )
    write_evidence(0, h, 0, part.slots, inputs, candidates, out)
    twin = twins.Evidence(stage, inputs)
    assert np.array_equal(candidates.reshape(-1, h, w), twin.candidates())
    # The image's very last pixels have no neighbours beyond them to be mixed with.
    off = np.abs(out.reshape(h, w, -1) - twin.channels())[:-1] > 1
    assert off.any(2).sum() <= 2  # cells where a match lies just between two pixels


@given(generators, widths, st.integers(1, 29))
def test_the_choice(rng, width, count):
    scores, candidates = noise(rng, 3, width, layout.SCORES), surfaces(rng, count, 3 * width)
    out, planes = np.empty((3, width), np.float32), scores.reshape(-1, layout.SCORES).T
    choice.choose(scores, candidates, 4.0, 0.5, out)
    residual = (planes[count] - 128.0) * layout.OUTPUT_STEP * 0.5
    assert out.ravel() == pytest.approx(
        twins.blend(candidates, planes[:count], 4) + residual, abs=1e-3
    )


@given(generators, st.integers(1, 7), widths)
def test_maps_are_pooled_and_enlarged(rng, height, width):
    fine, out = surfaces(rng, 2, 2 * height, 2 * width), np.zeros((2, height, width), np.float32)
    choice.pool_sources(0, 2 * height, 1, 2, fine, out, 3.0)
    _, low, high, _ = np.sort(blocks(fine[1]), axis=0)
    assert np.array_equal(out, [0 * low, np.where(high - low < 3, (low + high) / 2, low)])
    choice.enlarge(0, height, 0, out[1], fine)
    assert fine[SMOOTH] == pytest.approx(cv2.resize(out[1], fine.shape[:0:-1]), abs=1e-4)
    assert np.array_equal(fine[COARSE], doubled(out[1]))


@given(generators, st.integers(1, 9), st.integers(1, 5), st.floats(0, 0.99), st.integers(1, 6))
def test_the_neediest_tiles_each_get_one_place(rng, height, width, share, count):
    sources, need = surfaces(rng, 2, 4 * height, 16 * width), np.empty((height, width), np.float32)
    matched = np.where(rng.random(sources[0].shape) < 0.5, sources[0], np.float32(UNMATCHED))
    parts.tile_need(0, 4 * height, sources, matched, need)
    gap = np.abs(sources[SMOOTH] - sources[COARSE])
    cells = gap.clip(0, 2) ** 2 + 0.06 * gap.clip(0, 4) ** 2 * (matched > UNMATCHED)
    assert need == pytest.approx(cells.reshape(height, 4, width, 16).sum((1, 3)), rel=1e-4)
    need = (need // 20).astype(np.float32)
    mosaics = parts.mosaics(need, share, count)
    chosen = np.concatenate([part.slots for part in mosaics])[::4] != SKIPPED
    assert chosen.sum() == max(round(share * need.size), 1)
    assert need[chosen].min() >= need[~chosen].max(initial=0)
    for part in mosaics:
        assert np.array_equal(part.slots.T[part.slots.T != SKIPPED], np.arange(part.shape[0]) * 16)


@given(generators, st.integers(1, 3), st.integers(1, 3), st.booleans())
def test_upsampling(rng, tiles, columns, remembers):
    height, width = 4 * tiles, 16 * columns
    (part,) = parts.mosaics(rng.random((tiles, columns), np.float32), 0.5, 1)
    chosen, scores = surfaces(rng, *part.shape), noise(rng, *part.shape, layout.SCORES)
    sources, logits = surfaces(rng, 2, height, width), noise(rng, height, width)
    size, half = (2 * height, 2 * width), np.empty((height, width), np.float32)
    past = Maps(surfaces(rng, *size), noise(rng, *size), noise(rng, *size), noise(rng, 1, 1, 1))
    out = Maps.blank(*size)
    choice.scatter(0, part.slots, chosen, sources, half)
    choice.upsample(0, height, 0, part.slots, scores, half, logits, remembers, 0.7, past, out)

    refined = part.slots.repeat(16, 1) != SKIPPED
    cells = part.slots.repeat(16, 1) + np.arange(width) % 16
    smooth = np.where(np.abs(sources[0] - sources[1]) < 1, sources[SMOOTH], sources[COARSE])
    assert np.array_equal(half, np.where(refined, chosen.ravel()[cells], smooth))
    planes = np.moveaxis(scores.reshape(-1, layout.SCORES)[cells], -1, 0).astype(int)
    for corner, (disparity, confidence, before, earned) in enumerate(
        zip(
            *map(blocks, (out.disparity, out.confidence, past.disparity, past.ceiling)), strict=True
        )
    ):
        near = [
            shifted(half, y, x) for y in (0, corner // 2 * 2 - 1) for x in (0, corner % 2 * 2 - 1)
        ]
        weights = np.array(
            [np.full_like(cells, 128), *planes[layout.UPSAMPLING + 4 * corner :][:4]]
        )
        blended = twins.blend(np.array([*near, before if remembers else half]), weights, 2)
        sloped = half + sum(np.where(np.abs(n - half) < 2, n - half, 0) for n in near[1:3]) / 4
        counts = np.where(refined, planes[layout.CONFIDENCE + corner], logits)
        chance = twins.rounded(255 / (1 + twins.weight(128 - counts)))
        change = np.where(refined, blended, sloped) - before
        held = 0.7 * (1 - (change / np.where(chance < 128, 3, 1)) ** 2).clip(0) * remembers
        assert disparity == pytest.approx(before + change * (1 - held), abs=1e-3)
        assert np.abs(confidence - np.minimum(chance, earned if remembers else 255)).max() <= 1
        kept = remembers & (np.abs(change) < 2) & (earned < 255)
        assert np.array_equal(blocks(out.ceiling)[corner], np.where(kept, earned, confidence))


@given(generators, st.integers(1, 30), st.integers(1, 30), st.sampled_from([0.0, 1.0]))
def test_a_result_is_restored_to_its_own_size(rng, height, width, caution):
    scaled, counts = surfaces(rng, 17, 19), noise(rng, 17, 19)
    rows, columns = (np.sort(rng.integers(17, size=n, dtype=np.uint32)) for n in (height, width))
    (disparity, confidence), valid = (
        np.empty((2, height, width), np.float32),
        np.empty((height, width), bool),
    )
    out, true = (disparity, confidence, valid), np.float32(1.5) * scaled[rows][:, columns]
    restore(0, height, scaled, counts, rows, columns, 1.5, 30.0, caution, *out)
    assert disparity == pytest.approx(np.maximum(true, 30))
    chance = counts[rows][:, columns] / 255 * (true > 29)
    assert confidence == pytest.approx(chance ** (1 + caution), abs=1e-6)
    assert np.array_equal(valid, confidence >= LEAST_CONFIDENCE)


@given(generators, st.integers(1, 5), st.integers(1, 37))
def test_the_vote_goes_to_the_best_supported_surface(rng, height, width):
    maps, sure = surfaces(rng, 3, height, width), rng.random((3, height, width), np.float32)
    disparity, confidence = np.empty((2, height, width), np.float32)
    nearby = rng.random((height, width), np.float32)
    vote(0, height, tuple(maps), tuple(sure), nearby, disparity, confidence)
    weights = np.array([sure[0] + 2 * nearby**3, *sure[1:]]) ** 2 + 1e-3
    support = weights * (np.abs(maps[:, None] - maps) < 3)
    best = np.take_along_axis(support, support.sum(1).argmax(0)[None, None], 0)[0]
    assert disparity == pytest.approx((best * maps).sum(0) / best.sum(0), abs=1e-3)
    assert confidence == pytest.approx(((best > 0) * sure).mean(0), abs=1e-4)


@given(generators, st.integers(1, 15), widths)
def test_doubted_pixels_move_to_the_surface_that_like_neighbours_favour(rng, height, width):
    disparity, counts = surfaces(rng, height, width), noise(rng, height, width)
    image, dense = noise(rng, height, width, 4) // 8, np.empty_like(disparity)
    snap(0, height, disparity, counts, image.view(np.uint32), 153.0, dense)
    confidence = counts / 255
    offsets = [(y, x) for y in range(-6, 7, 3) for x in range(-6, 7, 3)]
    values, trust, colours = (
        np.array([shifted(each, *offset) for offset in offsets])
        for each in (disparity, confidence, image.astype(float))
    )
    weights = (trust + 0.2) / (np.abs(colours - image).sum(-1) ** 2 + 45**2) ** 2
    far = (weights * (values < 20)).sum(0) / weights.sum(0)
    by_edge = np.maximum(np.abs(values[11] - values[13]), np.abs(values[7] - values[17])) > 3
    clear = by_edge & (confidence < 0.6) & (np.abs(far - 0.6) > 1e-3)
    assert np.array_equal(dense[clear] < 20, far[clear] > 0.6)
    assert np.array_equal(dense[confidence >= 0.6], disparity[confidence >= 0.6])
