"""Predictors. Each module has the same four operations, which `search` and `replay` call in this order:

    prepare(state, shared, snapshot, t, step)   the first part of predicting sample t
    predict(state, shared, snapshot)            the rest: sets state.mean and state.scale
    learn(state, shared, t, value, step)    takes in the decoded sample
    adapt(shared, snapshots, final)          learns from a settled batch, for all paths at once

Predicting comes in two parts so that the CPU can overlap the paths' long chains of dependent operations.
"""
