"""The noise plan's filter fit. Only the encoder runs it."""

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.runtime.lanes import Array, kernel


@kernel
def fit_filters(correlations: Array, taps: Array, residuals: Array) -> None:
    """Levinson's recursion on each segment's SHAPING_TAPS + 1 correlations."""
    for segment in range(len(residuals)):
        r, a = segment * (SHAPING_TAPS + 1), segment * SHAPING_TAPS
        residual = correlations[r] * (1 + 1e-6) + 1e-30
        for order in range(SHAPING_TAPS):
            left = correlations[r + order + 1]
            for i in range(order):
                left += taps[a + i] * correlations[r + order - i]
            reflection = min(max(-left / residual, -0.9999), 0.9999)
            for i in range((order + 1) // 2):
                near, far = taps[a + i], taps[a + order - 1 - i]
                taps[a + i], taps[a + order - 1 - i] = near + reflection * far, far + reflection * near
            taps[a + order] = reflection
            residual *= 1 - reflection * reflection
        residuals[segment] = residual
