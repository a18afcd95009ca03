"""Clean scenes and the noise of cameras and detectors, for cascades and the estimator alike."""
