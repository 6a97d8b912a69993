"""Rate, quality and time, measured through the real commands beside other codecs. See docs/benchmarks.md."""
