//! The issuer's public keys. Memory does not outlive a call, so they are cached in the app's sealed store.
use crate::wasi::keyvalue::store::{self, Bucket};
use crate::{Outcome, fetch_json, seconds_now, setting};
use serde_json::Value;

/// How long a key that the issuer has withdrawn may still be trusted.
const MAX_AGE_S: u64 = 3600;
/// Anyone can invent a `kid`, and must not be able to flood the issuer that way.
const REFETCH_INTERVAL_S: u64 = 60;

pub fn find(kid: &str) -> Outcome<Value> {
    let url = setting("JWKS_URL")?;
    let cache = store::open("key-set")?;
    let is_cached = cache.get("url")?.is_some_and(|of| of == url.as_bytes()) && age(&cache, "fetched")? < MAX_AGE_S;
    if is_cached {
        if let Some(key) = pick(&serde_json::from_slice(&cache.get("keys")?.unwrap_or_default())?, kid) {
            return Ok(key);
        }
        if age(&cache, "refetched")? < REFETCH_INTERVAL_S {
            return Err("the token's key is unknown".into());
        }
        stamp(&cache, "refetched")?;
    }
    let keys = fetch_json(url.clone(), vec![], None)?;
    cache.set("keys", keys.to_string().as_bytes())?;
    cache.set("url", url.as_bytes())?;
    stamp(&cache, "fetched")?;
    Ok(pick(&keys, kid).ok_or("the token's key is unknown")?)
}

fn pick(set: &Value, kid: &str) -> Option<Value> {
    set["keys"].as_array()?.iter().find(|key| key["kid"] == kid).cloned()
}

fn stamp(cache: &Bucket, event: &str) -> Outcome<()> {
    Ok(cache.set(event, &seconds_now().to_be_bytes())?)
}

fn age(cache: &Bucket, event: &str) -> Outcome<u64> {
    let then = cache.get(event)?.and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_be_bytes);
    Ok(seconds_now().saturating_sub(then))
}
