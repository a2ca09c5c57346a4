// ./build gathers world.wit and what it imports in target/wit.
wit_bindgen::generate!({ path: "target/wit", generate_all });

use exports::wasi::http::incoming_handler;
use wasi::http::types::{Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam};

const WRITE_MAX_BYTES: usize = 4096;

struct App;
export!(App);

impl Guest for App {
    /// Answers at /rpc/APP/hello.
    fn hello(name: String) -> String {
        format!("Hello, {name}!")
    }
}

impl incoming_handler::Guest for App {
    /// Answers at /apps/APP/.
    fn handle(_request: IncomingRequest, response_out: ResponseOutparam) {
        let text = App::hello("web".into()) + "\n";
        let headers = Fields::from_list(&[("content-type".into(), b"text/plain; charset=utf-8".into())]);
        let response = OutgoingResponse::new(headers.expect("the header is valid"));
        let body = response.body().expect("the body is taken once");
        ResponseOutparam::set(response_out, Ok(response));

        let stream = body.write().expect("the stream is taken once");
        for piece in text.as_bytes().chunks(WRITE_MAX_BYTES) {
            if stream.blocking_write_and_flush(piece).is_err() {
                return; // The client has gone.
            }
        }
        drop(stream);
        OutgoingBody::finish(body, None).expect("no length was promised");
    }
}
