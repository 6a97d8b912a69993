"""The compiled loops. Only the compiler's process imports these modules, since Numba is slow to import."""
