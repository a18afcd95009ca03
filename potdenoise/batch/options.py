"""What a run asks for, and what it learns of each file. Both travel to and from a cluster."""

from dataclasses import dataclass, field

import numpy as np

from potdenoise.batch.plan import Task
from potdenoise.engine.settings import Findings, Settings


@dataclass(frozen=True)
class Options:
    settings: Settings
    axes: str | None = None
    quality: int | None = None
    force: bool = False  # lets a sidecar replace another
    dtype: np.dtype | None = None


@dataclass(frozen=True)
class Outcome:
    task: Task
    findings: Findings = field(default_factory=Findings)
    seconds: float = 0.0
    error: Exception | None = None

    @property
    def status(self) -> str:
        return "failed" if self.error else "skipped" if self.task.skip else "ok"
