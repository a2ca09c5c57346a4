//! Charges signed-in customers through a payment provider, whose API key only this app can read.
wit_bindgen::generate!({ path: "target/wit", generate_all });

mod key_set;
mod token;

use privasys::enclave_os::https;
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

struct Payments;
export!(Payments);

impl Guest for Payments {
    fn whoami(token: String) -> Result<String, String> {
        token::subject(&token).map_err(|error| error.to_string())
    }

    fn charge(token: String, order: u64, cents: u32) -> Result<String, String> {
        charge(&Self::whoami(token)?, order, cents).map_err(|error| error.to_string())
    }
}

fn charge(customer: &str, order: u64, cents: u32) -> Outcome<String> {
    let headers = vec![
        ("Authorization".into(), format!("Bearer {}", setting("API_KEY")?)),
        ("Idempotency-Key".into(), format!("{order}-{customer}")),
        ("Content-Type".into(), "application/json".into()),
    ];
    let body = json!({ "customer": customer, "amount": cents, "currency": "eur" });
    let payment = fetch_json(setting("CHARGES_URL")?, headers, Some(body))?;
    Ok(payment["id"].as_str().ok_or("the provider's answer has no id")?.into())
}

fn setting(name: &str) -> Outcome<String> {
    Ok(wasi::config::store::get(name)?.ok_or(format!("{name} is not set"))?)
}

/// A POST if there is a body, and otherwise a GET. Errors leave the answer out, since it may quote the API key.
fn fetch_json(url: String, headers: Vec<(String, String)>, body: Option<Value>) -> Outcome<Value> {
    let method = if body.is_some() { https::Method::Post } else { https::Method::Get };
    let body = body.map(|value| value.to_string().into_bytes());
    let response = https::fetch(&https::Request { method, url, headers, body, ratls: None, ca_roots_der: None })?;
    if !(200..300).contains(&response.status) {
        return Err(format!("the provider answered with status {}", response.status).into());
    }
    Ok(serde_json::from_slice(&response.body)?)
}

fn seconds_now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}
