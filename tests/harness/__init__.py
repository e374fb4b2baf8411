"""What the end-to-end tests, the random programs and the benchmarks share."""
