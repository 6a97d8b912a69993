"""What the two linear rivals of the paper's network have in common."""

from numpy import float32 as f32

from rnnadpcm.runtime.lanes import Array, Record, Vector, batch, inline, join, magnitude, part, where_less

FAINT = f32(2**-14)


@inline
def with_newest(samples: Vector, value: f32) -> Vector:
    """The last 18 samples, in 32 lanes. Faint ones become 0, or ringing would decay into slow subnormal numbers."""
    return join(where_less(magnitude(value), FAINT, f32(0), value), part(samples, 0, 17), part(batch(0), 0, 14))


@inline
def adapt(shared: Record, snapshots: Array, final: Record) -> None:
    """Each path of the search has its own weights, so nothing waits for a batch."""
