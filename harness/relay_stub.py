"""What the host starts in place of the enclave. Usage: relay_stub.py SOCKET PROGRAM [ARGUMENT]...

It trades the host's region and doorbell for the relay's, then becomes the real enclave, so that the host's limits,
signals and view of the exit status still apply to that.
"""

import os
import socket
import sys

DESCRIPTORS = [10, 0, 1]  # the region, and the doorbell in and out
VARIABLES = ["CLOISTER_ENCLAVE_MEMORY", "CLOISTER_SGX_PROFILE"]


def main(address: str, *command: str) -> None:
    with socket.socket(socket.AF_UNIX) as relay:
        relay.connect(address)
        socket.send_fds(relay, [b"."], DESCRIPTORS)
        _, received, _, _ = socket.recv_fds(relay, 1, len(DESCRIPTORS))
    for theirs, ours in zip(received, DESCRIPTORS, strict=True):
        os.dup2(theirs, ours)
        os.close(theirs)
    os.execve(command[0], command, {name: os.environ[name] for name in VARIABLES if name in os.environ})


if __name__ == "__main__":
    main(*sys.argv[1:])
