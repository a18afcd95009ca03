"""Files that hold several stacks, such as a microscope's positions, each with its own axes."""

import math
from dataclasses import replace

from potdenoise.image.image import Image

Layout = tuple[tuple[int, ...], str]  # as `Image.stack` and `Image.axes`


def joined(scenes: list[Image], file: Image) -> Image:
    """`file` with the pages of `scenes`."""
    pages = [page for scene in scenes for page in scene.pages]
    return with_scenes(replace(file, pages=pages), [(each.stack, each.axes) for each in scenes])


def with_scenes(image: Image, layouts: list[Layout]) -> Image:
    """Scenes that are all alike make one more axis too, for formats that hold a single array."""
    stack, axes = layouts[0]
    if len(layouts) == 1:
        return replace(image, stack=stack, axes=axes, scenes=())
    if len(set(layouts)) == len({(page.shape, page.dtype) for page in image.main_pages}) == 1:
        stack, axes = (len(layouts), *stack), "Q" + axes.ljust(len(stack), "Q")
    else:
        stack, axes = (), ""
    return replace(image, stack=stack, axes=axes, scenes=tuple(layouts))


def scenes_of(image: Image) -> dict[int, Image]:
    """Each scene as an image of its own, by the number of its first page."""
    if not image.scenes:
        return {0: image}
    starts = [number for number, page in enumerate(image.pages) if not page.preview]
    starts = [0, *starts[1:], len(image.pages)]  # previews stay with the page before them
    found, done = {}, 0
    for stack, axes in image.scenes:
        start, stop = starts[done], starts[done := done + math.prod(stack)]
        pages = image.pages[start:stop]
        found[start] = replace(image, pages=pages, stack=stack, axes=axes, scenes=())
    return found
