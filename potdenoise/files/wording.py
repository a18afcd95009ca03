"""What several formats say alike, to the user or in a file."""

from potdenoise import __version__

HISTORY = f"Denoised by potdenoise {__version__}"
LABELS_COPIED = "It holds labels, which are copied as they are."
CALIBRATION = "the calibration"
TIMING = "the animation's timing"
