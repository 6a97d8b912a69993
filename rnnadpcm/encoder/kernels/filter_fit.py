"""Fitting and testing the filters of the noise plan and the trellis. Only the encoder runs these."""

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


@kernel
def find_stable(taps: Array, stable: Array) -> None:
    """Levinson's recursion backwards, which uses up `taps`. Clears `stable` where a filter's inverse would run away."""
    for segment in range(len(stable)):
        a = segment * SHAPING_TAPS
        for order in range(SHAPING_TAPS - 1, -1, -1):
            reflection = taps[a + order]
            if abs(reflection) >= 1:
                stable[segment] = 0
                break
            gain = 1 / (1 - reflection * reflection)
            for i in range((order + 1) // 2):
                near, far = taps[a + i], taps[a + order - 1 - i]
                taps[a + i], taps[a + order - 1 - i] = (
                    (near - reflection * far) * gain,
                    (far - reflection * near) * gain,
                )
