"""Filter mosaics, noise plots, before and after."""
