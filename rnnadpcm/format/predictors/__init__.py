"""Predictors. Each is a folder with an `architecture` and a `kernel`, and an entry in `model.ARCHITECTURES`.

The search and the replay take three things from the kernel:

    PREDICT                           the stages that set state.mean and state.scale
    LEARN                             the stages that take in the decoded value
    adapt(shared, snapshots, final)   learns from a batch that has become final, for all paths at once

`kernels.turns` says what a stage is, and why short ones run faster.
"""
