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
from potdenoise.cascade.batches import Batch, random_crops, stacked
from potdenoise.cascade.device import checked_device
from potdenoise.cascade.differentiable import run_cascade
from potdenoise.cascade.fused import fused_change
from potdenoise.cascade.growth import grown
from potdenoise.cascade.model import CascadeModel
from potdenoise.cascade.parameters import TrainableCascade
from potdenoise.cascade.photos import choose_channels, choose_crop, favouring_detail, split_photos
from potdenoise.cascade.recipe import CHANNELS, DEFAULT_LAYOUT, USUAL_CROP, CascadeRecipe
from potdenoise.cascade.stage import Cascade, period
from potdenoise.cascade.start import untrained
from potdenoise.cascade.symmetry import is_symmetric

STEPS_IN_A_ROUND = 128  # the crops of a round are simulated and shuffled together
HELD_OUT_CROPS = 384
MEASUREMENTS = 25
WARM_UP_STEPS = 50
DECAY_SHARE = 0.8  # of the steps, over which the learning rate falls to zero
# Added to a crop's error, in noise variances, so that blank crops do not rule the logarithm.
ERROR_FLOOR = 0.3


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
    ) -> None:
        self.recipe, self.seed, self.start = recipe, seed, start
        self.device = checked_device(device)
        self.steps, self.step = recipe.steps, 0
        self.peak_rate = recipe.learning_rate or (0.0005 if start else 0.006)
        self.name = choose_channels(images, recipe.channels)
        self.shape = self._first_cascade()
        photos, held_out = split_photos(images, recipe.crop or USUAL_CROP)
        self.crop = choose_crop(photos + held_out, recipe.crop, period(self.shape))
        self.photos = favouring_detail(photos)
        self.counts = {"training_images": len(photos), "held_out_images": len(held_out)}
        self.held_out = self._batches(held_out, HELD_OUT_CROPS // 8, 8, np.random.default_rng(0))
        self.network = TrainableCascade(self.shape, recipe.symmetric).to(self.device)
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
        while self.step < self.steps:
            number, done = divmod(self.step, STEPS_IN_A_ROUND)
            rng = np.random.default_rng([self.seed, number])
            batches = self._batches(self.photos, STEPS_IN_A_ROUND, self.recipe.batch, rng)
            for batch in batches[done : done + self.steps - self.step]:
                self._learn(batch)
                self.step += 1
                due = self.step % max(100, self.steps // MEASUREMENTS) == 0
                yield self._measure() if due or self.step == self.steps else None

    def model(self) -> CascadeModel:
        """The best so far on the held-out photos, beside whatever else the starting model had."""
        made: dict[str, object] = {
            "recipe": "cascade",
            **asdict(self.recipe),
            "seed": self.seed,
            **self.counts,
        }
        made |= {"channels": self.name, "crop": self.crop, "learning_rate": self.peak_rate}
        made["symmetric"] = all(map(is_symmetric, self.best))
        made |= {"steps_done": self.step, "held_out_gain_db": round(self.best_gain, 4)}
        earlier = self.start.settings.get(self.name, {}) if self.start else {}
        made["layout"] = self.recipe.layout or earlier.get("layout", DEFAULT_LAYOUT)
        if self.start:
            made["started_from"] = earlier
        trained = CascadeModel({self.name: self.best}, {self.name: made})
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
            self.best = CascadeModel.from_archive(checkpoint).cascades[self.name]
            self.step = checkpoint.settings["step"]
        except (KeyError, RuntimeError, pickle.UnpicklingError) as error:
            raise ValueError("The checkpoint is not of this training. Start afresh.") from error

    def _first_cascade(self) -> Cascade:
        shapes, hidden = self.recipe.stage_shapes(self.name)
        if self.start is None:
            return untrained(shapes, CHANNELS[self.name], hidden, np.random.default_rng(self.seed))
        if self.name not in self.start.cascades:
            (other,) = self.start.cascades
            raise ValueError(f"The starting model is for {other} only. Give channels {other}.")
        cascade = self.start.cascades[self.name]
        return grown(cascade, shapes, hidden) if self.recipe.layout else cascade

    def _batches(
        self, photos: Sequence[Array], count: int, size: int, rng: np.random.Generator
    ) -> list[Batch]:
        crops = random_crops(
            photos, self.shape, self.crop, count * size, rng, self.recipe.white_share
        )
        return [stacked(crops[index::count], self.device) for index in range(count)]

    def _errors(self, cascade: Cascade, batch: Batch) -> torch.Tensor:
        """Each crop's squared error as a share of its noise's, above the floor."""
        change = fused_change if self.device.type == "cpu" else None
        estimate = run_cascade(cascade, batch.noisy, batch.level, batch.given, change)
        error, noise = ((x - batch.clean).square().mean((1, 2, 3)) for x in (estimate, batch.noisy))
        return error / (noise + 0.01) + ERROR_FLOOR

    def _learn(self, batch: Batch) -> None:
        self.optimiser.zero_grad()
        self._errors(self.network(), batch).log().mean().backward()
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
