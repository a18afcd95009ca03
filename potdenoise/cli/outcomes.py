"""What `denoise` prints: a bar, a line for each file, and a summary."""

import json
import sys
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from potdenoise.batch.options import Outcome
from potdenoise.batch.plan import Plan, Task
from potdenoise.batch.streams import STREAM
from potdenoise.cli.console import describe, printable, progress_bar, say
from potdenoise.engine.settings import Settings

MOST_VALUES_LISTED = 16


class Reporter:
    def __init__(self, plan: Plan, settings: Settings, as_json: bool, quiet: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._plan, self._settings, self._as_json, self._quiet = plan, settings, as_json, quiet
        self._shares: defaultdict[Task, float] = defaultdict(float)
        # Rich takes as long to import as a small image takes to denoise.
        self._bar = progress_bar() if sys.stderr.isatty() and not quiet else None

    def __enter__(self) -> "Reporter":
        if self._bar:
            waiting = sum(not task.skip for task in self._plan.tasks)
            self._line = self._bar.add_task("Denoising", total=waiting)
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, task: Task, share: float) -> None:
        if self._bar:
            self._shares[task] += share
            self._bar.advance(self._line, share)

    def add(self, outcome: Outcome) -> None:
        task = outcome.task
        self.counts[outcome.status] += 1
        if not task.skip:
            self.advance(task, 1 - self._shares.pop(task, 0))
        if self._as_json:
            self._print(json.dumps(self._record(outcome)))
        elif outcome.status == "ok" and not self._quiet:
            line = printable(self._sentence(outcome))
            say(line) if task.output == STREAM else self._print(line)
        if outcome.error:
            say(_failure(outcome))
        for note in outcome.findings.notes:
            say(f"{_name(task)}: {note}")

    def summarise(self) -> None:
        plan, counts = self._plan, self.counts
        kinds = ", ".join(sorted(set(plan.unreadable)))
        parts = {
            "skipped, as the output exists": counts["skipped"],
            "failed": counts["failed"],
            "passed over as earlier outputs": len(plan.earlier_outputs),
            f"in formats that cannot be read ({kinds})": len(plan.unreadable),
        }
        single = len(plan.tasks) == 1 and sum(parts.values()) == counts["failed"]
        if not single and (counts["failed"] or not self._quiet):
            others = "".join(f", {count} {what}" for what, count in parts.items() if count)
            say(f"{counts['ok']} denoised{others}.")

    def _print(self, line: str) -> None:
        # Rich keeps standard error clear of the bar, and on a terminal the two look the same.
        shares_terminal = self._bar and sys.stdout.isatty()
        print(line, file=sys.stderr if shares_terminal else sys.stdout, flush=True)

    def _sigma(self, outcome: Outcome) -> float | None:
        if outcome.status != "ok":
            return None
        if self._settings.sigma is not None:
            return self._settings.sigma
        return float(np.median(outcome.findings.noise or [0.0]))

    def _record(self, outcome: Outcome) -> dict[str, Any]:
        findings = outcome.findings
        record: dict[str, object] = {
            "input": str(outcome.task.source),
            "output": str(outcome.task.output),
            "status": outcome.status,
            "sigma": self._sigma(outcome),
            "model": self._settings.model,
            "treated_as": sorted(findings.treated_as),
            "seconds": round(outcome.seconds, 3),
            "error": _failure(outcome) if outcome.error else None,
        }
        if findings.components:
            record["components"] = max(findings.components.values())
            record["band_sigma"] = findings.noise
        return record

    def _sentence(self, outcome: Outcome) -> str:
        task, noise, components = outcome.task, outcome.findings.noise, outcome.findings.components
        detail = f"sigma {self._sigma(outcome):.4g}"
        if self._settings.sigma is None and self._settings.noise is None:
            spread = f", {min(noise):.4g} to {max(noise):.4g}" if len(set(noise)) > 1 else ""
            if components and len(noise) <= MOST_VALUES_LISTED:
                spread = ", by band " + " ".join(f"{sigma:.4g}" for sigma in noise)
            detail += f" (estimated{spread})"
        if components:
            detail += f", components kept: {max(components.values())}"
        detail += "".join(f", {how}" for how in sorted(outcome.findings.treated_as))
        output = "standard output" if task.output == STREAM else task.output
        return (
            f"{_name(task)} -> {output}: {detail}, {self._settings.model}, {outcome.seconds:.2f} s"
        )


def _name(task: Task) -> str:
    return "standard input" if task.source == STREAM else str(task.source)


def _failure(outcome: Outcome) -> str:
    assert outcome.error
    name, message = _name(outcome.task), describe(outcome.error) or type(outcome.error).__name__
    return message if message.startswith(f"{name}: ") else f"{name}: {message}"
