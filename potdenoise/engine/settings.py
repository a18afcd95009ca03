"""What a call asks of the engine, and what the engine finds out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real

from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.filters.model import Model
from potdenoise.filters.registry import DEFAULT_MODEL, ModelChoice, load_model
from potdenoise.noise.model import NoiseModel

LARGEST_SETTING = 1e60  # the square of sigma times strength must fit in a float


@dataclass(frozen=True)
class Settings:
    """As the options of `potdenoise denoise`. None leaves a choice to the image."""

    model: ModelChoice = DEFAULT_MODEL
    device: str = "cpu"
    sigma: float | None = None
    noise: NoiseModel | None = None
    strength: float = 1.0
    bands: bool | None = None
    keep_sample: bool = False
    chroma: float | None = None
    keep_flux: bool | None = None
    hot_pixels: bool | None = None
    stripes: bool = False
    neighbours: bool | None = None

    def __post_init__(self) -> None:
        check_settings(self.sigma, self.strength)
        _check_number("chroma", self.colour_strength)
        if self.noise is not None and self.sigma is not None:
            raise ValueError("sigma and noise both state the noise. Give one.")
        if self.noise is not None and self.bands:
            raise ValueError("Bands are fitted each with its own noise. Leave out noise or bands.")
        if self.chroma is not None and self.bands:
            raise ValueError("Bands have no colour. Leave out chroma or bands.")

    @property
    def may_change(self) -> bool:
        return self.stripes or bool(self.hot_pixels) or (self.removes_noise and self.sigma != 0)

    @property
    def removes_noise(self) -> bool:
        return self.strength > 0 or self.colour_strength > 0

    @property
    def colour_strength(self) -> float:
        return self.strength if self.chroma is None else self.chroma


def check_settings(sigma: float | None, strength: float = 1.0, threads: int | None = None) -> None:
    _check_number("sigma", 0 if sigma is None else sigma)
    _check_number("strength", strength)
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise ValueError(f"threads must be a whole number, 1 or more, not {threads}.")


def _check_number(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= LARGEST_SETTING:
        raise ValueError(f"{name} must be 0 or more, up to {LARGEST_SETTING}, not {value}.")


@dataclass
class Findings:
    sigmas: dict[tuple[int, int], float] = field(default_factory=dict)  # by page and sample
    components: dict[int, int] = field(default_factory=dict)  # by the first page of each cube
    treated_as: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    sample: tuple[Array, Array] | None = None  # a picture before and after

    @property
    def noise(self) -> list[float]:
        return [self.sigmas[key] for key in sorted(self.sigmas)]

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def note_lost(self, lost: list[str]) -> None:
        if lost:
            self.note(f"Not carried over: {'; '.join(lost)}.")

    def merge(self, other: "Findings") -> None:
        self.sigmas |= other.sigmas
        self.treated_as |= other.treated_as
        self.components |= other.components
        self.sample = self.sample or other.sample


@dataclass(frozen=True)
class Run:
    """The work on one image."""

    settings: Settings
    model: Model
    threads: int
    advance: Callable[[int], object]  # told of every tile's samples; may raise, to stop the work
    findings: Findings = field(default_factory=Findings)

    @classmethod
    def begin(
        cls,
        settings: Settings,
        threads: int | None = None,
        advance: Callable[[int], object] = lambda samples: None,
    ) -> "Run":
        check_settings(None, threads=threads)
        model = load_model(settings.model, settings.device)
        return cls(settings, model, threads or available_cores(), advance)
