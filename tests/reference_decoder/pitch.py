"""format-rnn.md: the pitch of eq. 16, and "Pitch from two peaks"."""

import numpy as np

from .arithmetic import dot, f32, push, total, zeros


def squared(x, times):
    for _ in range(times):
        x = x * x
    return x


class AllLags:
    def __init__(self, lags, first_lag, decay, length):
        self.all_lags = self.lags = first_lag + np.arange(lags)
        self.keep = 1 - decay
        self.energy, self.voicing = f32(100), f32(1)
        self.correlations, self.lag_weights = zeros(2, lags)
        # Negative times index from the end, where these stay 0.
        self.R, self.Y, self.V, self.I = zeros(4, length + first_lag + lags + 16)

    def weighted(self, series, t):
        return dot(self.lag_weights, series[t - self.lags])

    def learn(self, t, residual, y, fast):
        """Eq. 16"""
        self.energy = self.keep * self.energy + (residual * residual + 1e-3)
        self.R[t], self.Y[t], self.V[t], self.I[t] = residual, y, fast, 1 / self.energy
        self.correlate(t, residual)

    def correlate(self, t, residual):
        self.correlations = (self.correlations * self.keep + 1e-6) + self.R[t - self.all_lags] * residual
        if t % 4 == 0:
            self.weigh(self.merits(t))

    def merits(self, t):
        m = np.fmax(self.correlations, 0)
        return squared(np.fmax((m * self.I[t]) * (m * self.I[t - self.all_lags]), 1e-3), 2)

    def weigh(self, m):
        self.voicing = total(m)
        self.lag_weights = m * (1 / self.voicing)


class TwoPeaks(AllLags):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lags = np.tile(self.all_lags[:16], 2)
        self.lag_weights, self.faded = zeros(32), zeros(16)

    def correlate(self, t, residual):
        """Eq. 16a"""
        self.faded = push(self.faded * self.keep, residual)
        if (t + 1) % 16 == 0:
            self.correlations = self.correlations * squared(self.keep, 4) + 1e-6
            for age in range(16):
                self.correlations = self.correlations + self.R[t - age - self.all_lags] * self.faded[age]
            m = self.merits(t)
            p = np.argmax(m)
            q = np.argmax(np.where(abs(np.arange(len(m)) - p) >= 16, m, -1))
            places = np.concatenate([np.clip(peak - 8, 0, len(m) - 16) + np.arange(16) for peak in (p, q)])
            self.lags = self.all_lags[places]
            self.weigh(m[places])
