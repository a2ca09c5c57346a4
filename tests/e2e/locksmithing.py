"""Driving the locksmith guest, which passes on calls of Enclave OS's interfaces."""

from guarding import call_as


def step(function, key="", data=b"", *, number=0, iv=b"", extra=b""):
    """With data=None the step takes the outcome of the one before."""
    data = None if data is None else list(data)
    return {"function": function, "key": key, "number": number, "iv": list(iv), "extra": list(extra), "data": data}


def outcomes(reply):
    """Bytes for each step that succeeded, and the error's text for the others."""
    return [bytes(each["ok"]) if "ok" in each else each["err"] for each in reply.value]


def run(server, *steps, app="locksmith", token=None):
    return outcomes(call_as(server, token, app, "run", steps=steps))
