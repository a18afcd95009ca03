import json

import numpy as np
import pytest
from scipy import signal

from potdenoise import evaluate

RAMP = np.add.outer(np.arange(40), 4 * np.arange(50)).astype(np.uint8)
CHECKS = np.kron(np.indices((10, 12)).sum(axis=0) % 2, np.full((3, 3), 255)).astype(np.uint8)


def decibels(clean, image):
    return 10 * np.log10(255**2 / np.mean((clean.astype(float) - image) ** 2))


def saved(image):
    return np.clip(np.rint(image), 0, 255)


def identity(noisy, sigma):
    return noisy


def by_method(rows):
    return {row.method: row for row in rows}


@pytest.mark.parametrize("clean", [RAMP, CHECKS])
def test_the_figures_are_those_of_the_protocol_worked_out_by_hand(clean):
    report = evaluate([RAMP.T, clean], 25, {"nothing": identity}, seed=3)
    scores = by_method(score for score in report.images if score.image == "image 2")
    noisy = clean + 25 * np.random.RandomState(3).randn(*clean.shape)
    baselines = {
        side: decibels(clean, saved(signal.wiener(noisy, side, 625))) for side in (3, 5, 7)
    }
    assert scores["noisy"].psnr == pytest.approx(decibels(clean, noisy))
    assert scores["nothing"].psnr == pytest.approx(decibels(clean, saved(noisy)))
    assert scores["wiener2"].psnr == pytest.approx(max(baselines.values()))
    assert scores["wiener2"].window == max(baselines, key=baselines.get)


def test_the_mean_is_of_decibels_and_the_gain_is_over_the_baseline():
    clean = [np.full((12, 12), 100, np.uint8)] * 2
    report = evaluate(clean, noisy=[RAMP[:12, :12]] * 2, result=[clean[0] + 1, clean[1] + 10])
    means = by_method(report.mean)
    assert list(means) == ["noisy", "wiener2", "result"]
    assert means["result"].psnr == pytest.approx(20 * np.log10(255) - 10)
    assert means["result"].gain_over_wiener2 == means["result"].psnr - means["wiener2"].psnr


def test_blind_hides_sigma_from_the_models_and_clip_gives_them_the_files_type():
    calls = []

    def spy(noisy, sigma):
        calls.append((noisy.dtype, sigma))
        return noisy

    known = evaluate(RAMP, 10, spy)
    blind = evaluate(RAMP, 10, spy, blind=True)
    evaluate(RAMP, 10, spy, clip=True)
    assert calls == [(np.float64, 10), (np.float64, None), (np.uint8, 10)]
    assert by_method(known.mean)["wiener2"] == by_method(blind.mean)["wiener2"]


def test_a_function_that_works_in_place_does_not_help_the_next():
    def cheat(noisy, sigma):
        noisy[:] = RAMP
        return noisy

    means = by_method(evaluate(RAMP, 10, {"cheat": cheat, "nothing": identity}).mean)
    assert means["cheat"].psnr == np.inf
    assert means["nothing"].psnr < 30


def test_infinite_and_undefined_scores_are_null_in_json():
    tiny = RAMP[:4, :4]
    data = json.loads(json.dumps(evaluate(tiny, result=tiny).as_json(), allow_nan=False))
    assert data["mean"] == [
        {"sigma": None, "method": "result", "psnr": None, "ssim": None, "gain_over_wiener2": None}
    ]


def test_grey_saved_as_rgb_scores_like_grey():
    expected = evaluate(RAMP, result=RAMP + 1).mean[0].psnr
    assert evaluate(RAMP, result=np.dstack([RAMP + 1] * 3)).mean[0].psnr == expected
    assert evaluate(np.dstack([RAMP] * 3), result=RAMP + 1).mean[0].psnr == pytest.approx(expected)


def test_floats_in_the_clean_images_units_are_scored_as_they_would_be_saved():
    assert evaluate(RAMP, result=RAMP + 0.25).mean[0].psnr == np.inf


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--sigma"),
        ({"sigma": -1}, "0 or more"),
        ({"sigma": 5, "seed": -1}, "seed"),
        ({"sigma": 5, "peak": 0}, "peak"),
        ({"sigma": [5, 10], "noisy": RAMP}, "once"),
        ({"noisy": RAMP, "clip": True}, "--clip"),
        ({"result": RAMP, "model": "wiener2"}, "only scores"),
        ({"result": [RAMP, RAMP]}, "for each"),
        ({"result": RAMP.T}, "image 1: .*shape"),
        ({"result": RAMP / 255}, "different units"),
        ({"result": RAMP.astype(np.uint16) * 257}, "different units"),
        ({"sigma": 5, "model": lambda noisy, sigma: noisy * np.nan}, "NaN"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(RAMP, **options)


def test_a_picture_that_is_denoised_in_strips_scores_as_it_does_whole(sample_pair, monkeypatch):
    clean = sample_pair("colour")[0][:200, :150]
    whole = evaluate(clean, 20, "fast", threads=1).mean
    monkeypatch.setattr("potdenoise.evaluation.methods.PIXELS_FOR_A_THREAD", 10_000)
    assert evaluate(clean, 20, "fast", threads=1).mean == whole


@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_pixels_that_the_clean_image_lacks_are_not_scored(hole):
    clean = RAMP / 255
    clean[:5] = hole
    means = by_method(evaluate(clean, 0.1, "fast").mean)
    noise = 0.1 * np.random.RandomState(0).randn(*RAMP.shape)[5:]
    assert means["noisy"].psnr == pytest.approx(-10 * np.log10(np.mean(noise**2)))
    assert means["fast"].psnr > means["wiener2"].psnr > means["noisy"].psnr
    assert evaluate(clean, result=clean + 0.01).mean[0].psnr == pytest.approx(40)
    with pytest.raises(ValueError, match="result has NaN"):
        evaluate(clean, result=clean[::-1])
