"""Loopback servers, harnesses and scripted seats, for both the tests and the benchmarks."""
