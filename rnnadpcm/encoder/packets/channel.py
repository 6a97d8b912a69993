"""Coding one channel of one block of packets, a segment at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.encoder.packets.planning import foresight_at
from rnnadpcm.encoder.packets.setups import Guess, guess_setup
from rnnadpcm.encoder.packets.writer import PacketWriter
from rnnadpcm.encoder.waveform.fixed_rate import fixed_rate_beam, fixed_rate_weights
from rnnadpcm.encoder.waveform.lossy import lossy_beam
from rnnadpcm.encoder.waveform.noise_plan import NoisePlan
from rnnadpcm.encoder.waveform.search import Path, Search
from rnnadpcm.format.grids import KINDS, RUNGS, FixedGrid, LossyGrid, fold_signs, run_in
from rnnadpcm.format.kernels.memory import VALUE
from rnnadpcm.format.model import Model
from rnnadpcm.format.packets.segments import CHANNEL_TALLIES, RUNG_TALLIES, Action
from rnnadpcm.format.range_reader import new_tallies
from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT
from rnnadpcm.runtime.arrays import F4, Doubles, Floats, Undo
from rnnadpcm.settings import Layout, Settings


class _Course(NamedTuple):
    """A search from a `START` on, and the arrays that it reads, which are filled in as the samples come."""

    guess: Guess
    search: Path
    values: Floats
    shaping: Floats
    weights: Floats
    rung_steps: Floats


class LiveChannel:
    def __init__(self, layout: Layout, settings: Settings, model: Model, segment_size: int) -> None:
        self._layout, self._settings, self._model, self._segment_size = layout, settings, model, segment_size
        self._tallies = new_tallies(CHANNEL_TALLIES)
        self._action, self._rung = Action.GO_ON, 0
        self._course: _Course | None = None

    def mark(self) -> Callable[[], None]:
        """A function that takes back what is coded from now on."""
        before, search = dict(vars(self)), self._course and self._course.search
        undo, position = Undo(self._tallies, *(search.memory if search else ())), search.position if search else 0

        def take_back() -> None:
            undo()
            vars(self).update(before)
            if search:
                search.position = position

        return take_back

    def act(self, writer: PacketWriter, action: Action) -> None:
        writer.numbers([action], self._tallies[self._action])
        self._action = action

    def code(
        self, writer: PacketWriter, samples: Floats, plan: NoisePlan | None, coarseness: float, frames_left: int
    ) -> Floats:
        """Write a segment that is not all zeros, and return what it decodes to."""
        course, values = self._course_for(writer, samples, frames_left)
        (shift, grid), search, size = course.guess.setup, course.search, self._segment_size
        start = search.position
        if not start and run_in(grid):
            values = np.pad(values, (run_in(grid), 0), "reflect")
        stop = start + len(values)
        course.values[start:stop] = values
        segments = slice(start // size, -(-stop // size))
        if plan:
            course.shaping[segments] = plan.shaping
        if plan and isinstance(grid, LossyGrid):
            step = course.rung_steps[self._write_rung(writer, plan.octaves_at(coarseness)[0] + shift, grid) - RUNGS[0]]
            search.quantizer.steps[segments], course.weights[segments] = step, step**-2
        elif isinstance(grid, FixedGrid):
            course.weights[segments] = fixed_rate_weights(course.values[start:stop], len(values))
        search.advance(stop).write(writer)
        decoded = search.trace[VALUE, stop - len(samples) : stop]
        return course.guess.setup.scaling.restore(decoded, len(samples), self._layout.depth)

    def _write_rung(self, writer: PacketWriter, octaves: float, grid: LossyGrid) -> int:
        wanted = min(max(2 * float(octaves), 2 * grid.unit, RUNGS[0]), RUNGS[-1])
        stays = abs(wanted - self._rung) < 0.5 + foresight_at(self._layout.rate).loyalty
        change = 0 if stays else round(wanted) - self._rung
        writer.numbers([-2 * change if change < 0 else 2 * change + 1], self._tallies[RUNG_TALLIES])
        self._rung += change
        return self._rung

    def _course_for(self, writer: PacketWriter, samples: Floats, frames_left: int) -> tuple[_Course, Doubles]:
        """Go on if the segment fits, or else start afresh. Also returns the segment on the working scale."""
        peak = float(np.abs(samples).max())
        if self._course:
            gain = 2.0**self._course.guess.setup.shift
            values = samples * np.float64(gain)
            if self._course.guess.fits(values, peak * gain):
                self.act(writer, Action.GO_ON)
                return self._course, values
        guess = guess_setup(samples, peak, self._settings, self._layout.depth)
        shift, grid = guess.setup
        self.act(writer, Action.START)
        writer.numbers([int(fold_signs(shift - NATIVE_SHIFT)), KINDS[type(grid)]])
        for numbers in [[grid.unit - FINEST_UNIT + 1]] if isinstance(grid, LossyGrid) else grid.lists():
            writer.numbers(numbers)
        self._course = self._start(guess, run_in(grid) + frames_left)
        return self._course, samples * np.float64(2.0**shift)

    def _start(self, guess: Guess, count: int) -> _Course:
        setup = guess.setup
        quantizer, rung_steps = setup.quantizer(count, self._segment_size)
        values, weights = np.zeros(count, F4), np.ones(len(quantizer.steps), F4)
        shaping = np.zeros((len(weights), SHAPING_TAPS), F4)
        effort, tune = self._settings.effort, self._settings.tune
        beams = {LossyGrid: lossy_beam(effort, tune), FixedGrid: fixed_rate_beam(effort)}
        beam, path = beams.get(type(setup.grid)), (self._model, quantizer, values)
        search = Search(*path, beam, shaping, weights) if beam else Path(*path)
        return _Course(guess, search, values, shaping, weights, rung_steps)
