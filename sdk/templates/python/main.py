import wit_world
from componentize_py_types import Ok
from wit_world import exports
from wit_world.imports import types as http

WRITE_MAX_BYTES = 4096


def greet(name: str) -> str:
    return f"Hello, {name}!"


class WitWorld(wit_world.WitWorld):
    def hello(self, name: str) -> str:
        """Answers at /rpc/APP/hello."""
        return greet(name)


class IncomingHandler(exports.IncomingHandler):
    def handle(self, request: http.IncomingRequest, response_out: http.ResponseOutparam) -> None:
        """Answers at /apps/APP/."""
        text = f"{greet('web')}\n".encode()
        response = http.OutgoingResponse(http.Fields.from_list([("content-type", b"text/plain; charset=utf-8")]))
        body = response.body()
        http.ResponseOutparam.set(response_out, Ok(response))
        with body.write() as stream:
            for start in range(0, len(text), WRITE_MAX_BYTES):
                stream.blocking_write_and_flush(text[start : start + WRITE_MAX_BYTES])
        http.OutgoingBody.finish(body, None)
