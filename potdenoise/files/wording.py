"""What several formats say alike, to the user or in a file."""

from potdenoise import __version__

HISTORY = f"Denoised by potdenoise {__version__}"
LABELS_COPIED = "It holds labels, which are copied as they are."
CALIBRATION = "the calibration"
TIMING = "the animation's timing"


def passed_over(kind: str, names: list[str]) -> tuple[str, ...]:
    """A note on the parts of a file that were left as they are, if there are any."""
    listed = ", ".join(dict.fromkeys(names))
    return (f"{kind} not taken for pictures, and not denoised: {listed}.",) if names else ()
