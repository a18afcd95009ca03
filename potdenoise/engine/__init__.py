"""From an image and settings to units of work, and from a unit and a region to pixels."""
