"""All that is kept of a raw file, to write it again."""

from dataclasses import dataclass, field

from potdenoise.files.raw.container import Part
from potdenoise.files.raw.sensor import Sensor
from potdenoise.files.tags.directory import Directory


@dataclass(frozen=True)
class Source:
    sensor: Sensor
    first: Directory  # on the camera and the shot
    main: Directory  # on the sensor's values, once they are in 16 bits
    others: list[Part] = field(default_factory=list)  # masks and depth maps
    lost: list[str] = field(default_factory=list)
    pedestal: int = 0  # comes off the values once they are denoised, as `main` expects
