"""A learned force inside a compiled time-stepping loop: Numba calls the C library directly."""

import ctypes
import os
import tempfile
from ctypes import c_int, c_int64, c_void_p

import numba
import numpy as np

import rbfnet

library = ctypes.CDLL(rbfnet.get_library())
library.rbfnet_last_error.restype = ctypes.c_char_p
predict = library.rbfnet_predict_f64
predict.argtypes = [c_void_p, c_void_p, c_int64, c_int64, c_void_p, c_int64, c_int]
predict.restype = c_int


@numba.njit
def simulate(model, start, dt, n_steps):
    state, force = start.copy(), np.empty(1)
    for _ in range(n_steps):
        if predict(model, state.ctypes.data, 1, 2, force.ctypes.data, 1, 1) != 0:
            raise ValueError("rbfnet_predict_f64 failed")
        state[1] += dt * force[0]
        state[0] += dt * state[1]
    return state


states = np.random.default_rng(0).uniform(-2, 2, (500, 2))  # a damped pendulum's angle and speed
net = rbfnet.RBFNetwork(30).fit(states, -np.sin(states[:, 0]) - 0.2 * states[:, 1])

model = c_void_p()
with tempfile.TemporaryDirectory() as folder:
    net.save(path := os.path.join(folder, "force.rbf"))
    if library.rbfnet_load(os.fsencode(path), ctypes.byref(model)) != 0:
        raise RuntimeError(library.rbfnet_last_error().decode())

end = simulate(model.value, np.array([1.0, 0.0]), 0.01, 1000)
library.rbfnet_free(model)
print("angle and speed after 10 s:", end)
