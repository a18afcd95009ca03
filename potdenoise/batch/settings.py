"""What a run asks for, and what it learns of each file. Both travel to and from a cluster."""

from dataclasses import dataclass, field

from potdenoise.arrays import Array
from potdenoise.batch.plan import Task


@dataclass(frozen=True)
class Settings:
    model: str
    sigma: float | None = None
    strength: float = 1.0
    bands: bool | None = None  # None leaves it to the file
    quality: int | None = None
    device: str = "cpu"
    keep_sample: bool = False
    force: bool = False  # lets a sidecar replace another


@dataclass
class Findings:
    sigmas: dict[tuple[int, int], float] = field(default_factory=dict)  # by page and sample
    components: dict[int, int] = field(default_factory=dict)  # by the first page of each cube
    notes: list[str] = field(default_factory=list)
    sample: tuple[Array, Array] | None = None  # a picture before and after

    @property
    def noise(self) -> list[float]:
        return [self.sigmas[key] for key in sorted(self.sigmas)]

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def merge(self, other: "Findings") -> None:
        self.sigmas |= other.sigmas
        self.sample = self.sample or other.sample


@dataclass(frozen=True)
class Outcome:
    task: Task
    findings: Findings = field(default_factory=Findings)
    seconds: float = 0.0
    error: Exception | None = None

    @property
    def status(self) -> str:
        return "failed" if self.error else "skipped" if self.task.skip else "ok"
