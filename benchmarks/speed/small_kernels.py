"""The kernels of the many small tests, for pytest and optest alike."""

import numpy as np


def relu(x):
    return np.maximum(x, 0)


def tanh(x):
    return np.tanh(x)


def maximum(x, y):
    return np.maximum(x, y)


def softmax(x, axis):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def sum(x, axis, keepdims):
    return x.sum(axis, keepdims=keepdims)
