"""Fitting a cascade to the denoising error, on simulated noise over clean images."""

import io
import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import torch
from pytorch_optimizer import SOAP

from potdenoise.archive import Archive
from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.filters.cascade.device import checked_device
from potdenoise.filters.cascade.differentiable import run_cascade
from potdenoise.filters.cascade.model import CascadeModel
from potdenoise.filters.cascade.stage import CHANNELS, Cascade, period
from potdenoise.threads import one_blas_thread, threaded_map
from potdenoise.training.cascade.fused import fused_change
from potdenoise.training.cascade.growth import grown
from potdenoise.training.cascade.parameters import TrainableCascade
from potdenoise.training.cascade.photos import (
    choose_channels,
    choose_crop,
    favouring_detail,
    split_photos,
)
from potdenoise.training.cascade.planes import WHITE_SHARES, Planes, random_planes
from potdenoise.training.cascade.pool import Batch, Pool
from potdenoise.training.cascade.recipe import DEFAULT_LAYOUT, USUAL_CROP, CascadeRecipe
from potdenoise.training.cascade.start import untrained
from potdenoise.training.cascade.symmetry import is_symmetric

STEPS_IN_A_ROUND = 128  # which draw their crops from one pool of scenes
SCENE_SIDE = 256  # where the photos allow it
# How often a pixel of a pool is drawn, on average. A GPU outruns any number of simulating threads.
PROCESSOR_REUSE, DEVICE_REUSE = {"grey": 1.5, "colour": 1.5, "bayer": 2, "frames": 2}, 24
HELD_OUT_CROPS = 512
FADE_SHARE = 1 / 3  # of the steps, over which a starting model's floor d₀ falls to nothing
MEASUREMENTS = 12
WARM_UP_STEPS = 50
DECAY_SHARE = 0.8  # of the steps, over which the learning rate falls to zero
# Added to a crop's error, in noise variances, so that blank crops do not rule the logarithm.
# Frames leave far less error than pictures do.
ERROR_FLOOR, FRAMES_ERROR_FLOOR = 0.3, 0.1


class CascadeTraining:
    held_out_name = "held-out gain in dB"

    def __init__(
        self,
        images: Sequence[Array],
        recipe: CascadeRecipe,
        seed: int = 0,
        start: CascadeModel | None = None,
        device: str = "cpu",
        checkpoint: Archive | None = None,
        threads: int | None = None,
    ) -> None:
        self.threads = threads or available_cores()
        torch.set_num_threads(self.threads)
        self.recipe, self.seed, self.start = recipe, seed, start
        self.device = checked_device(device)
        self.steps, self.step = recipe.steps, 0
        self.peak_rate = recipe.learning_rate or (0.0005 if start else 0.006)
        self.channels = choose_channels(images, recipe.channels)
        self.first = self._first_cascade()
        photos, held_out = split_photos(images, recipe.crop or USUAL_CROP)
        self.crop = choose_crop(photos + held_out, recipe.crop, period(self.first))
        smallest = min(min(photo.shape[:2]) for photo in photos + held_out)
        # Scenes of many planes are smaller, so that a pool holds as many of them.
        side = SCENE_SIDE if CHANNELS[self.channels] <= 3 else SCENE_SIDE * 5 // 8
        self.side = max(self.crop, min(side, smallest // 2 * 2))
        self.photos = favouring_detail(photos)
        self.counts = {"training_images": len(photos), "held_out_images": len(held_out)}
        pool = self._pool(held_out, HELD_OUT_CROPS // 3, [0])
        self.held_out = [pool.batch(8, self.crop) for _ in range(HELD_OUT_CROPS // 8)]
        # Turning a mosaic changes its pattern.
        symmetric = recipe.symmetric and self.channels != "bayer"
        self.network = TrainableCascade(self.first, symmetric).to(self.device)
        self.optimiser = SOAP(
            self.network.parameters(), betas=(0.9, 0.99), weight_decay=0, precondition_frequency=30
        )
        self.best = self.network.frozen()
        if checkpoint is not None:
            self._resume(checkpoint)
        # Measured afresh on resuming too, since the images may have changed.
        self.best_gain = self._held_out_gain(TrainableCascade(self.best).to(self.device))

    def run(self) -> Iterator[float | None]:
        """Train, and yield after each step: the held-out gain if it was measured, else None."""
        reuse = PROCESSOR_REUSE[self.channels] if self.device.type == "cpu" else DEVICE_REUSE
        drawn = STEPS_IN_A_ROUND * self.recipe.batch * self.crop**2
        while self.step < self.steps:
            number, done = divmod(self.step, STEPS_IN_A_ROUND)
            scenes = math.ceil(drawn / (reuse * self.side**2))
            pool = self._pool(self.photos, scenes, [self.seed, number + 1])
            for index in range(min(STEPS_IN_A_ROUND, done + self.steps - self.step)):
                batch = pool.batch(self.recipe.batch, self.crop)
                if index >= done:
                    self._learn(batch)
                    self.step += 1
                    due = self.step % max(100, self.steps // MEASUREMENTS) == 0
                    yield self._measure() if due or self.step == self.steps else None

    def model(self) -> CascadeModel:
        """The best so far on the held-out photos, beside whatever else the starting model had."""
        earlier = self.start.settings.get(self.channels, {}) if self.start else {}
        made = {"recipe": "cascade", **asdict(self.recipe)} | {
            "layout": self.recipe.layout or earlier.get("layout", DEFAULT_LAYOUT),
            "channels": self.channels,
            "crop": self.crop,
            "learning_rate": self.peak_rate,
            "symmetric": all(map(is_symmetric, self.best)),
            "seed": self.seed,
            **self.counts,
            "steps_done": self.step,
            "held_out_gain_db": round(self.best_gain, 4),
        }
        if self.start:
            made["started_from"] = earlier
        trained = CascadeModel({self.channels: self.best}, {self.channels: made})
        return self.start.joined(trained) if self.start else trained

    def checkpoint(self) -> Archive:
        state = io.BytesIO()
        torch.save([self.network.state_dict(), self.optimiser.state_dict()], state)
        best = self.model().to_archive()
        arrays = best.arrays | {"state": np.frombuffer(state.getvalue(), np.uint8)}
        return Archive("cascade checkpoint", arrays, {"step": self.step})

    def _resume(self, checkpoint: Archive) -> None:
        try:
            state = io.BytesIO(checkpoint.arrays["state"].tobytes())
            network, optimiser = torch.load(state, self.device, weights_only=True)
            self.network.load_state_dict(network)
            self.optimiser.load_state_dict(optimiser)
            self.best = CascadeModel.from_archive(checkpoint).cascades[self.channels]
            self.step = checkpoint.settings["step"]
        except (KeyError, RuntimeError, pickle.UnpicklingError) as error:
            raise ValueError(
                "The checkpoint is of another cascade. Repeat the call that made it, or start anew."
            ) from error

    def _first_cascade(self) -> Cascade:
        shapes, hidden = self.recipe.stage_shapes(self.channels)
        if self.start is None:
            return untrained(
                shapes, CHANNELS[self.channels], hidden, np.random.default_rng(self.seed)
            )
        if self.channels not in self.start.cascades:
            other = " or ".join(self.start.cascades)
            raise ValueError(f"The starting model is for {other} only. Give channels {other}.")
        cascade = self.start.cascades[self.channels]
        return grown(cascade, shapes, hidden) if self.recipe.layout else cascade

    @one_blas_thread()
    def _pool(self, photos: Sequence[Array], count: int, seed: list[int]) -> Pool:
        """Each scene depends on `seed` and its number alone, however many threads simulate."""
        planes, rng = CHANNELS[self.channels], np.random.default_rng(seed)
        share = self.recipe.white_share
        whites = int(count * (WHITE_SHARES[planes] if share is None else share) + rng.random())

        def simulate(number: int) -> Planes:
            own = np.random.default_rng([*seed, number + 1])
            return random_planes(photos, self.side, planes, number < whites, own)

        scenes = list(threaded_map(simulate, range(count), self.threads))
        return Pool(scenes, self.first, self.device, int(rng.integers(2**62)))

    def _errors(self, cascade: Cascade, batch: Batch) -> torch.Tensor:
        """Each crop's squared error as a share of its noise's, above the floor."""
        change = fused_change if self.device.type == "cpu" else None
        estimate = run_cascade(cascade, batch.noisy, batch.level, batch.given, change)
        error, noise = ((x - batch.clean).square().mean((1, 2, 3)) for x in (estimate, batch.noisy))
        floor = FRAMES_ERROR_FLOOR if self.channels == "frames" else ERROR_FLOOR
        return error / (noise + 0.01) + floor

    def _learn(self, batch: Batch) -> None:
        self.optimiser.zero_grad()
        floor_share = max(0, 1 - self.step / (FADE_SHARE * self.steps))
        self._errors(self.network(floor_share), batch).log().mean().backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        if not math.isfinite(norm):
            raise ValueError(f"Training diverged at step {self.step}. Lower the learning rate.")
        remaining = (1 - self.step / self.steps) / DECAY_SHARE
        share = min(1, self.step / WARM_UP_STEPS, remaining)
        self.optimiser.param_groups[0]["lr"] = self.peak_rate * share
        self.optimiser.step()

    def _measure(self) -> float:
        gain = self._held_out_gain(self.network)
        if gain > self.best_gain:
            self.best, self.best_gain = self.network.frozen(), gain
        return gain

    def _held_out_gain(self, network: TrainableCascade) -> float:
        with torch.no_grad():
            cascade = network()
            errors = torch.cat([self._errors(cascade, batch) for batch in self.held_out])
        return float(-10 * errors.log10().mean())
