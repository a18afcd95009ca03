"""From an array, through noise, tiles and a filter, to an array."""
