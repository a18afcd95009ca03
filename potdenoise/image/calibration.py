"""What a microscope or a scanner recorded about a stack, besides its pixels."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Channel:
    name: str = ""
    colour: tuple[int, ...] = ()  # red, green and blue, up to 255
    excitation: float | None = None  # nanometres
    emission: float | None = None


@dataclass(frozen=True)
class Calibration:
    """Lengths are in micrometres, and times in seconds. What is not known is 0 or absent."""

    name: str = ""
    steps: dict[str, float] = field(default_factory=dict)  # along X, Y, Z and T
    position: dict[str, float] = field(default_factory=dict)  # of the stage, along X, Y and Z
    times: tuple[float, ...] = ()  # of each place along T, which need not be evenly spaced
    channels: tuple[Channel, ...] = ()
