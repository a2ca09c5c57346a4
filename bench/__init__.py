"""The benchmarks and the demo. docs/performance.md gives the method."""

# First of all, since it must set OpenSSL's configuration before anything imports `ssl`.
import harness  # noqa: F401
