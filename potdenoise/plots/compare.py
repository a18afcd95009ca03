"""Before and after, with an enlarged crop and what was removed."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from potdenoise.arrays import Array, Region

PANEL_SIDE = 512
ENLARGEMENT = 4
GAP = 6
CAPTION_HEIGHT = 24
# What was removed is drawn around mid-grey, with this many of its deviations to black or white.
REMOVED_DEVIATIONS = 3.5


def comparison(noisy: Array, denoised: Array) -> Array:
    """Uint8 RGB: before, after and their difference, whole above and enlarged below.

    Both are (height, width) or (height, width, 3). Pixels that are not finite are drawn black.
    """
    if noisy.shape != denoised.shape:
        raise ValueError(f"The shapes before and after differ: {noisy.shape}, {denoised.shape}.")
    height, width = noisy.shape[:2]
    # Skipping pixels keeps the noise as strong as it is, where averaging would hide it.
    stride = math.ceil(max(height, width) / PANEL_SIDE / 2)
    whole = _layers(noisy, denoised, (slice(0, height, stride), slice(0, width, stride)))
    crop = _busiest_crop(whole, stride, height, width)
    deviation = math.sqrt(np.square(np.nan_to_num(whole[2])).mean())
    low, high = _robust_range(whole[1])
    shown = (0.0, 255.0) if noisy.dtype == np.uint8 else (low - deviation, high + deviation)
    reach = REMOVED_DEVIATIONS * deviation or 1.0
    ranges = [shown, shown, (-reach, reach)]
    gain = (shown[1] - shown[0]) / (2 * reach)
    captions = [
        "Before",
        "After",
        f"Removed, x {gain:.3g}" if whole[2].any() else "Removed: nothing",
    ]

    zoom = PANEL_SIDE / max(height, width)
    across, down = max(1, round(width * zoom)), max(1, round(height * zoom))
    column = max(across, PANEL_SIDE // 3) + GAP
    sheet = Image.new("RGB", (3 * column + GAP, CAPTION_HEIGHT + 2 * (down + GAP)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for row, layers in enumerate((whole, _layers(noisy, denoised, crop))):
        for index, (layer, span) in enumerate(zip(layers, ranges, strict=True)):
            corner = GAP + index * column, CAPTION_HEIGHT + row * (down + GAP)
            sheet.paste(_panel(layer, span, (across, down)), corner)
    for index, caption in enumerate(captions):
        pen.text((GAP + index * column, 3), caption, "black", font)
    rows, columns = crop
    box = np.array([[columns.start, rows.start], [columns.stop, rows.stop]]) * zoom
    pen.rectangle(np.add(box, (GAP, CAPTION_HEIGHT)).ravel().tolist(), outline="yellow")
    return np.asarray(sheet)


def panel_sheet(versions: dict[str, Array]) -> Array:
    """Uint8 RGB: (height, width, 1 or 3) pictures in two columns, under their captions.

    A small part is enlarged by a whole number. None is reduced, which would hide its noise.
    """
    first = next(iter(versions.values()))
    height, width = first.shape[:2]
    zoom = max(1, round(PANEL_SIDE / max(height, width)))
    span = (0.0, 255.0) if first.dtype == np.uint8 else _robust_range(first)
    column, row = max(zoom * width, PANEL_SIDE // 3) + GAP, zoom * height + CAPTION_HEIGHT + GAP
    sheet = Image.new("RGB", (2 * column + GAP, math.ceil(len(versions) / 2) * row), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, (caption, pixels) in enumerate(versions.items()):
        left, top = GAP + index % 2 * column, index // 2 * row
        pen.text((left, top + 3), caption, "black", font)
        panel = _panel(pixels.astype(np.float64), span, (zoom * width, zoom * height))
        sheet.paste(panel, (left, top + CAPTION_HEIGHT))
    return np.asarray(sheet)


def _layers(noisy: Array, denoised: Array, region: Region) -> list[Array]:
    """Before, after and removed, each (height, width, channels) with NaN for what is not finite."""
    parts = (np.atleast_3d(np.asarray(image[region], np.float64)) for image in (noisy, denoised))
    before, after = (np.where(np.isfinite(part), part, np.nan) for part in parts)
    return [before, after, before - after]


def _busiest_crop(whole: list[Array], stride: int, height: int, width: int) -> Region:
    """The place where both detail and noise are strongest."""
    share = min(1 / 2, PANEL_SIDE / ENLARGEMENT / max(height, width))
    rows, columns = math.ceil(height * share), math.ceil(width * share)

    def interest(crop: Region) -> float:
        part = tuple(slice(side.start // stride, math.ceil(side.stop / stride)) for side in crop)
        after, removed = (np.nan_to_num(layer[part]) for layer in whole[1:])
        return float(np.sqrt(after.std(axis=(0, 1)).sum()) * np.abs(removed).mean())

    crops = [
        (slice(top, top + rows), slice(left, left + columns))
        for top in np.linspace(0, height - rows, 9).astype(int)[1:-1]
        for left in np.linspace(0, width - columns, 9).astype(int)[1:-1]
    ]
    return max(crops, key=interest)


def _robust_range(values: Array) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    for percentiles in ([0.2, 99.95], [0, 100]):
        low, high = np.percentile(values, percentiles) if values.size else (0, 1)
        if high > low:
            return float(low), float(high)
    return float(low) - (abs(low) or 1), float(low) + (abs(low) or 1)


def _panel(layer: Array, span: tuple[float, float], size: tuple[int, int]) -> Image.Image:
    levels = np.nan_to_num((layer - span[0]) / (span[1] - span[0])).clip(0, 1) * 255
    pixels = np.broadcast_to(np.rint(levels).astype(np.uint8), (*layer.shape[:2], 3))
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)
