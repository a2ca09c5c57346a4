"""Cloister beside runtimes that have no enclave boundary. docs/performance.md gives the method."""
