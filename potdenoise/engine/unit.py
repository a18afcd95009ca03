"""A unit of work: some samples of a series, with their noise and their margin."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from potdenoise.arrays import Array, Region
from potdenoise.image.holes import hidden_pixels
from potdenoise.image.image import Page
from potdenoise.image.tiles import relative


@dataclass(frozen=True)
class Block:
    """What has been read of a series: the same region of some of its frames."""

    page: Page  # any of them, for its shape and the roles of its samples
    region: Region
    frames: dict[int, Array]  # by place in the series: (height, width, samples), not premultiplied

    def read(self, frame: int, region: Region, samples: slice) -> tuple[Array, Array | None]:
        """Pixels, and which of them are hidden, if any is."""
        pixels = self.frames[frame][relative(region, self.region)]
        return pixels[..., samples], hidden_pixels(pixels, self.page, samples)


class Unit(ABC):
    samples: slice
    grain: int  # pixels in a tile

    @abstractmethod
    def source_region(self, region: Region, shape: tuple[int, ...]) -> Region:
        """All that `region` of a page of `shape` depends on."""

    @abstractmethod
    def denoise(self, block: Block, tile: Region, frames: range) -> Sequence[Array]:
        """(height, width, samples) for each of `frames`. No division into tiles changes them."""
