"""The settings of the `cascade` recipe."""

import math
import re
from dataclasses import dataclass

from potdenoise.filters.cascade.stage import CHANNELS

LAYER_SIZES = range(8, 1025, 8)  # each filter and expert comes in eight orientations
SMALLEST_CROP = 32
USUAL_CROP = 112  # its rows of windows nearly fill their vectors, at two scales
_GROUP = r"[1248]+:[48]:\d+:\d+"
DEFAULT_LAYOUT = "fast"
LAYOUTS = {
    "fast": {
        "grey": "421111:8:56:24+1",
        "colour": "84:4:32:16,2:4:48:24,1:8:96:32,11:4:32:16",
    },
    "standard": {
        "grey": "1214211:8:96:64,1:4:32:24,11:8:96:64,1:4:32:24+1",
        "colour": "842:4:64:32,1:8:128:64,1:4:48:32,1:8:128:64,1111:4:48:32+1",
    },
    "best": {
        "grey": "12:8:144:120,1:4:48:48,421:8:144:120,1:4:48:48,12:8:144:120,1:4:48:48,"
        "1:8:144:120,1:4:48:48,1:8:144:120,1:4:48:48+2",
        "colour": "1:8:144:96,84:4:96:48,211:8:144:96,1:4:96:48,11:8:144:96,21:4:96:48,"
        "11:8:144:96,11:4:96:48+1",
    },
}
# Every size shares one cascade for mosaics, and one for neighbouring frames.
for _layouts in LAYOUTS.values():
    _layouts["bayer"] = "1:4:96:64,2:8:128:64,84:4:64:48,2:4:96:64,1:8:160:96,111:4:96:64+1"
    _layouts["frames"] = "1:4:128:64,8:4:128:64,4:8:192:96,22:4:128:64,1:8:192:96,111:4:128:64+1"


@dataclass(frozen=True)
class CascadeRecipe:
    steps: int = 4000
    # A name in LAYOUTS, or SCALES:WINDOW:FILTERS:EXPERTS,...+HIDDEN. By default the starting
    # model's, or else `DEFAULT_LAYOUT`.
    layout: str | None = None
    channels: str = "auto"  # one of `CHANNELS`, or colour if most of the images are
    batch: int = 4  # crops in a step
    crop: int | None = None  # their side: `USUAL_CROP`, or what the smallest image leaves
    learning_rate: float | None = None  # the peak: 0.006, or 0.0005 when fine-tuning
    white_share: float | None = None  # of the examples; by default as in `planes.WHITE_SHARES`
    symmetric: bool = True  # keep weights shared among the eight orientations, where they are

    def __post_init__(self) -> None:
        for name in ("steps", "batch", *["crop"] * (self.crop is not None)):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise ValueError(f"{name} must be a whole number, 1 or more, not {value}.")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise ValueError(f"learning_rate must be above 0, not {self.learning_rate}.")
        if self.white_share is not None and not 0 <= self.white_share <= 1:
            raise ValueError(f"white_share must be from 0 to 1, not {self.white_share}.")
        if self.channels not in ("auto", *CHANNELS):
            raise ValueError(f"channels must be auto, {', '.join(CHANNELS)}, not {self.channels}.")
        self.stage_shapes("grey")

    def stage_shapes(self, channels: str) -> tuple[list[tuple[int, int, int, int]], int]:
        """Each stage's scale, stride, filters and experts; and the number of hidden planes."""
        layout = self.layout or DEFAULT_LAYOUT
        layout = LAYOUTS[layout][channels] if layout in LAYOUTS else layout
        if re.fullmatch(rf"{_GROUP}(,{_GROUP})*(\+\d)?", layout):
            groups, _, hidden = layout.partition("+")
            shapes = [
                (int(scale), int(window) // 2, int(filters), int(experts))
                for scales, window, filters, experts in (g.split(":") for g in groups.split(","))
                for scale in scales
            ]
            if all(count in LAYER_SIZES for shape in shapes for count in shape[2:]):
                return shapes, int(hidden or 0)
        raise ValueError(
            f"layout {layout} is not {', '.join(LAYOUTS)} or one such as 42:4:32:16,111:8:64:24+1: "
            "scales of 1, 2, 4 or 8, a window of 4 or 8, and filters and experts in multiples of 8 "
            f"up to {LAYER_SIZES[-1]}."
        )
