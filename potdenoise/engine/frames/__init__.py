"""Denoising the frames of a stack together with their neighbours."""
