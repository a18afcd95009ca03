"""The iterated Wiener filter unrolled into stages that are fitted to the denoising error."""
