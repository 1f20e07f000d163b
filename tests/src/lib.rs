//! A real control plane with a stand-in tailnet, for tests, benchmarks and the demo.
