"""Files that hold several stacks, such as a microscope's positions, each with its own axes."""

import math
from dataclasses import replace

from potdenoise.image.image import Image, check_count


def joined(scenes: list[Image], file: Image) -> Image:
    """`file` with the pages of `scenes`. Scenes that are all alike make one more axis, too."""
    pages = [page for scene in scenes for page in scene.pages]
    check_count(len(pages))
    layouts = tuple((scene.stack_shape, scene.axes) for scene in scenes)
    stack, axes = layouts[0]
    if len(scenes) == 1:
        return replace(file, pages=pages, stack=stack, axes=axes, scenes=())
    kinds = {(page.shape, page.dtype) for page in pages if not page.preview}
    if len(set(layouts)) == len(kinds) == 1:
        stack, axes = (len(scenes), *stack), "Q" + axes.ljust(len(stack), "Q")
        return replace(file, pages=pages, stack=stack, axes=axes, scenes=layouts)
    return replace(file, pages=pages, stack=(), axes="", scenes=layouts)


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
