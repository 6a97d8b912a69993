"""format-paper.md: the `paper` predictor.

The three hidden units are independent, so they are worked out together, each in a column.
"""

import numpy as np

from .arithmetic import clamp, f32, join, total, vector, zeros

RANKS = vector(*range(-6, 7), 0, 0, 0)[:, None]
USED = vector(*[1] * 13, 0, 0, 0)[:, None]


def held(x):
    return (clamp(x, -16, 16) + 48) - 48


class Paper:
    def __init__(self, model):
        self.model = model
        self.hidden = join(held(model.start_hidden).T, zeros(3, 3))
        self.output = join(held(model.start_output), zeros(1))
        self.history = zeros(8)
        self.spreads = np.full(4, 20, f32)
        self.level = f32(10000)
        self.scale = f32(10)

        self.points = RANKS * model.spacing
        self.shrink = 1 / np.sqrt(1 + self.points * self.points)
        self.slopes = (self.shrink * self.shrink) * self.shrink

    def mixture(self, v, target, s):
        experts = self.points * self.shrink + self.slopes * (v - self.points)
        distances = clamp(v / self.model.spacing, -6, 6) - RANKS
        misses = target - experts
        exponents = (distances * distances) * self.model.focus + np.fmin((misses * misses) * s, 16)
        weights = USED / (1 + np.fmin(exponents, 48) * 0.0625)
        for _ in range(4):
            weights = weights * weights
        whole = total(weights)
        return held(total(weights * experts) / whole), held(total(weights * self.slopes) / whole)

    def predict(self, t, step):
        self.full_scale = np.sqrt(self.level) * self.model.headroom
        self.inputs = held(self.history / self.full_scale)
        self.sums = held(total(self.hidden * self.inputs[:, None]))
        units, slopes = self.mixture(self.sums, 0, 0)
        self.units = join(units, zeros(1))
        terms = self.hidden * (self.output[:3] * slopes)
        slant = (terms[:, 0] + terms[:, 1]) + terms[:, 2]
        self.guess = held(total(self.output * self.units))
        self.mean = clamp(self.guess * self.full_scale, -32768, 32768)
        self.scale = clamp(total(self.spreads * self.model.spread_shares), 2**-12, 2**17)
        self.taps = join(held(slant[2:5]), zeros(13))

    def learn(self, t, value, step):
        model, output, inputs, history = self.model, self.output, self.inputs, self.history
        desired = held(value / self.full_scale)
        targets = held(self.units + output * ((desired - self.guess) / (model.ridge + total(output * output))))
        noise = held(self.scale / self.full_scale)
        floor = model.damping + model.noise_damping * (noise * noise)
        pull = (model.output_rate * (desired - total(output * targets))) / (floor + total(targets * targets))
        self.output = held(output + targets * pull)
        energy = total(inputs * inputs)
        units, slopes = self.mixture(self.sums, targets[:3], model.sharpness)
        pulls = ((model.hidden_rate * (targets[:3] - units)) * slopes) / (floor + (slopes * slopes) * energy)
        self.hidden = held(self.hidden + inputs[:, None] * pulls)

        self.history = vector(self.mean, history[0], value, history[2], history[3], 0, 0, 0)
        self.level = self.level + model.level_rate * ((value * value + 1) - self.level)
        error = value - self.mean
        size = np.sqrt((error * error + model.step_share * (step * step)) + 2**-20)
        self.spreads = self.spreads + (size - self.spreads) * model.spread_rates

    def adapt(self, start, belows, aboves, scales):
        """This predictor learns only sample by sample."""
