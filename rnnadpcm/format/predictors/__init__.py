"""Predictors. Each is a folder with an `architecture` and a `kernel`, and an entry in `model.ARCHITECTURES`.

The kernel has four operations, which the search and the replay call in this order:

    prepare(state, shared, snapshot, t, step)   the first part of predicting sample t
    predict(state, shared, snapshot)            the rest: sets state.mean and state.scale
    learn(state, shared, t, value, step)        takes in the decoded sample
    adapt(shared, snapshots, final)             learns from a batch that has become final, for all paths at once

Predicting comes in two parts so that the CPU can overlap the paths' long chains of dependent operations.
"""
