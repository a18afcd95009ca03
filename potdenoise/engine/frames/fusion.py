import cv2
import numpy as np


def unlikeness(frames, variance):
    steps = np.square(np.diff(frames, axis=0)) / variance
    steps = np.array([cv2.blur(s, (7, 7)) for s in steps])
    return np.minimum(steps[[0, *range(len(steps))]], steps[[*range(len(steps)), -1]])


LOG = []


def fused(noisy, alone, totals, level, deviations):
    w = totals[-1]
    hit = w > 0
    t = totals[:-1] / np.where(hit, w, 1)
    g = np.where(hit, t[:-1], alone)
    LOG.append((noisy, alone.copy(), g, t[-1], level))
    return g.copy()
