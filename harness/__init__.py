"""Drives the real Cloister programs from outside. The tests, the benchmark and the demo share it."""

import os
import resource

# A machine's openssl.cnf can put a slow curve first, which makes each handshake cost several times as much.
# This process heeds the variable only if it has not used OpenSSL yet. pytest has, so the Makefile sets it as well.
os.environ["OPENSSL_CONF"] = os.devnull

# A thousand waiting fetches take two descriptors each in this process, and the usual soft limit is 1,024.
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
