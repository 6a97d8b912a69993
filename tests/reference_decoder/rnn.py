"""format-rnn.md: the `rnn` predictor."""

import numpy as np

from .arithmetic import clamp, dot, f32, join, log2, mix, push, tail, total, vector, zeros
from .linear_unit import LinearUnit
from .model_file import RNN_SIZES
from .pitch import AllLags, TwoPeaks


def follow(x, rate, target):
    return x + rate * (target - x)


class Rnn:
    def __init__(self, model, length):
        self.model = model
        self.sizes = sizes = RNN_SIZES[model.architecture]
        self.pitch = (TwoPeaks if sizes.two_peaks else AllLags)(sizes.lags, sizes.first_lag, model.pitch_decay, length)
        self.hidden, self.gates, self.spread, self.mean_skip = model.hidden, model.gates, model.spread, model.mean_skip
        self.spread_skip = model.spread_skip.copy()  # The only one that is changed in place

        self.recent = self.fast = self.medium = self.slow = self.level = f32(100)
        self.pitch_error = self.surprise = self.trust = f32(100)
        self.scale = f32(10)
        self.disagreement = f32(1)
        self.agreement = self.now = self.next = self.correction = self.stretch = f32(0)
        self.samples, self.periodic = zeros(2, sizes.taps)
        self.averages = zeros(3, sizes.taps)
        self.errors, self.echo_weights = zeros(2, sizes.echo_taps)
        self.main, self.short = LinearUnit(sizes.taps), LinearUnit(8)
        self.kept = []

    def predict(self, t, d):
        main, short, pitch = self.main, self.short, self.pitch

        # Eq. 11
        u, w = join(self.samples[:-1], [self.next]), join(self.samples[:7], [self.next])
        main.present(u)
        if self.sizes.has_short:
            short.present(w)
        self.linear, self.short_linear = dot(main.weights, u), dot(short.weights, w)
        guesses = join([self.short_linear], total((self.averages * u).T))
        self.echo = dot(self.echo_weights, self.errors)
        repeat = pitch.weighted(pitch.Y, t)
        novel = repeat - dot(main.weights, join(self.periodic[:-1], zeros(1)))
        periodic_miss = self.periodic[0] - self.samples[0]
        self.periodic = push(self.periodic, repeat)
        before, self.now = self.now, self.next
        self.next = pitch.weighted(pitch.R, t + 1)
        pitch_power = pitch.weighted(pitch.V, t + 1)

        # Eq. 12
        s = self.model.power_shares
        power = (s[0] * self.fast + s[1] * self.medium) + (s[2] * pitch_power + s[3] * (d * d))
        self.base = np.sqrt(power)
        echoes = vector(self.echo, novel, periodic_miss, before, self.now, self.next)
        signed = join(
            join(guesses - self.linear, echoes, self.errors[:3]) / self.base,
            vector(self.linear, self.samples[0]) / np.sqrt(self.level + power),
            [self.correction],
        )
        signed = clamp(signed, -4, 4)
        powers = vector(
            d * d, pitch_power, self.fast, self.medium, self.slow, self.level, self.pitch_error, self.surprise
        )
        ratios = join(powers * (1 / power), vector(main.novelty, short.novelty) * (8 / self.trust) + 0.01)
        even = join(
            log2(ratios) * 0.35,
            log2(vector(pitch.voicing, power)) * 0.1,
            vector(main.weights[-1] * 2, self.agreement / self.disagreement, self.stretch, 1),
        )
        inputs = join(abs(signed), clamp(even, -4, 4))

        # Eq. 13
        units, gated = np.fmax(mix(self.hidden, inputs), 0), mix(self.gates, signed)
        self.correction = clamp(dot(units, gated) + dot(signed, self.mean_skip), -16, 16)
        self.stretch = clamp(dot(units, self.spread) + dot(inputs, self.spread_skip), -16, 16)
        self.mean = clamp(self.linear + self.base * self.correction, -32768, 32768)
        self.scale = (0.5 * self.base) * (self.stretch + np.sqrt(1 + self.stretch * self.stretch))

        self.kept.append((signed, inputs, units, gated))
        self.taps = main.weights

    def learn(self, t, value, d):
        model, main = self.model, self.main

        # Eq. 14
        n = t * t * 238516657 // 2**20 % 256
        y = value + (n * 2**-13 - 2**-6)
        error = y - self.linear
        p = error * error + 1e-6
        residual = error + main.weights[-1] * self.now
        s = model.trust_shares
        deviation = np.sqrt((s[0] * self.recent + s[1] * p) + s[2] * (d * d))
        self.trust = deviation * np.sqrt(deviation)
        main.correct(t, self.trust, error, model.forget)
        if self.sizes.has_short:
            self.short.correct(t, self.trust, y - self.short_linear, model.short_forget)
        self.averages = follow(self.averages, model.average_rates[:, None], main.weights)
        echo_gain = model.echo_rate * (error - self.echo) / ((self.slow + self.medium) + p)
        self.echo_weights = clamp(self.echo_weights + (self.errors * model.echo_taper) * echo_gain, -1, 1)
        self.errors, self.samples = push(self.errors, error), push(self.samples, y)

        # Eq. 15
        q = (self.short_linear - self.linear) * (1 / self.base)
        self.agreement = follow(self.agreement, 0.02, q * (error * (1 / self.base)) + 1e-6)
        self.disagreement = follow(self.disagreement, 0.02, q * q + 0.01)
        sizes = vector(error, error, error, error, y, residual - self.now, y - self.mean)
        powers = vector(self.recent, self.fast, self.medium, self.slow, self.level, self.pitch_error, self.surprise)
        powers = follow(powers, model.power_rates, sizes * sizes + 1e-6)
        self.recent, self.fast, self.medium, self.slow, self.level, self.pitch_error, self.surprise = powers

        self.pitch.learn(t, residual, y, self.fast)

    def adapt(self, start, belows, aboves, scales):
        scored = {t: scores(belows[t], aboves[t], scales[t]) for t in range(start, start + 16)}
        for pair in (start, start + 4), (start + 8, start + 12):
            (hidden, gates), (next_hidden, next_gates) = (self.adapt_to_sample(t, *scored[t]) for t in pair)
            # Eq. 19
            self.hidden = self.hidden + (hidden + next_hidden)
            self.gates = self.gates + (gates + next_gates)

        # Eq. 19a
        rates = self.model.skip_rates
        for t, (mean_score, spread_score) in scored.items():
            signed, inputs, _, _ = self.kept[t]
            self.mean_skip = self.mean_skip + signed * (rates[0] * mean_score)
            self.spread_skip = self.spread_skip + inputs * (rates[1] * spread_score)

    def adapt_to_sample(self, t, mean_score, spread_score):
        """Eq. 18. Returns this sample's terms of eq. 19."""
        model = self.model
        signed, inputs, units, gated = self.kept[t]
        e0 = mean_score / (dot(gated, gated) + 0.3)
        e1 = spread_score / (dot(self.spread, self.spread) + 0.3)
        move = gated * e0 + self.spread * e1
        targets = units + move
        self.spread = self.spread + targets * (model.spread_rate * e1)
        self.spread_skip[31] += model.bias_rate * spread_score
        a = np.where(units > 0, move * model.hidden_rate, f32(0))
        b = targets * (model.gate_rate * e0)
        return a * inputs[:, None], b * signed[:, None]


def scores(below, above, scale):
    """Eq. 17"""
    a, b = clamp(below / scale, -32, 31), clamp(above / scale, -31, 32)
    centre, half = clamp((a + b) * 0.5, -16, 16), clamp((b - a) * 0.5, 1 / 16, 16)
    near, far = tail(abs(centre) - half), tail(abs(centre) + half)
    pull = (1 - near) - far
    mean_score = -pull if centre < 0 else pull
    spread_score = abs(centre) * pull - half * (near * (1 - near) + far * (1 - far)) / (near - far)
    return mean_score, spread_score
