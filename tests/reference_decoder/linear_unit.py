"""format-rnn.md, "Linear units": recursive least squares."""

import numpy as np

from .arithmetic import clamp, dot, f32, mix, zeros


class LinearUnit:
    def __init__(self, inputs):
        self.weights = zeros(inputs)
        self.restart()

    def restart(self):
        self.P = np.eye(len(self.weights), dtype=f32) * 0.05
        self.direction = np.zeros_like(self.weights)
        self.novelty = f32(0)

    def present(self, u):
        """Eq. 9"""
        self.direction = mix(self.P, u)
        self.novelty = dot(self.direction, u)
        if not self.novelty >= 0:
            self.restart()

    def correct(self, t, trust, error, forget):
        """Eq. 10"""
        g = 1 / (trust + self.novelty)
        self.weights = clamp(self.weights + self.direction * (g * error), -256, 256)
        c = self.direction * np.sqrt(g)
        self.P = self.P - c * c[:, None]
        if t % 4 == 0:
            diagonal = self.P.diagonal()
            if not np.all(diagonal > 0):
                self.restart()
                return
            grow = np.where(diagonal < 1, 1 + forget, f32(1))
            margin = np.where(diagonal < 1, f32(1 + 2**-18), f32(1))
            self.P = self.P * (grow * grow[:, None])
            np.fill_diagonal(self.P, self.P.diagonal() * margin)
