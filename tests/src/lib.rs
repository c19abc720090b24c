//! Real servers and faults for the tests and the benchmark.
