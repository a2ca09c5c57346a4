//! Checks an RS256 JSON Web Token (RFC 7519).
use crate::{Outcome, key_set, seconds_now, setting};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use rsa::sha2::{Digest, Sha256};
use rsa::{BigUint, Pkcs1v15Sign, RsaPublicKey};
use serde_json::Value;

pub fn subject(token: &str) -> Outcome<String> {
    let (signed, signature) = token.rsplit_once('.').ok_or("that is not a token")?;
    let (header, claims) = signed.split_once('.').ok_or("that is not a token")?;
    let header = decode_json(header)?;
    require(header["alg"] == "RS256" && header["crit"].is_null(), "the token is not plain RS256")?;

    let key = key_set::find(header["kid"].as_str().ok_or("the token names no key")?)?;
    RsaPublicKey::new(decode_number(&key["n"])?, decode_number(&key["e"])?)
        .map_err(|error| format!("the issuer's key is unusable: {error}"))?
        .verify(Pkcs1v15Sign::new::<Sha256>(), &Sha256::digest(signed), &BASE64.decode(signature)?)
        .map_err(|_| "the token's signature is wrong")?;

    let claims = decode_json(claims)?;
    let audience = Value::from(setting("AUDIENCE")?);
    let is_for_us = claims["aud"] == audience || claims["aud"].as_array().is_some_and(|all| all.contains(&audience));
    let now = seconds_now() as f64;
    require(claims["iss"] == setting("ISSUER")?, "the token is from another issuer")?;
    require(is_for_us, "the token is for another audience")?;
    require(claims["exp"].as_f64().is_some_and(|end| now < end), "the token has expired")?;
    require(claims["nbf"].as_f64().is_none_or(|start| start <= now), "the token is not valid yet")?;
    Ok(claims["sub"].as_str().ok_or("the token has no subject")?.into())
}

fn require(condition: bool, otherwise: &str) -> Outcome<()> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

fn decode_json(part: &str) -> Outcome<Value> {
    Ok(serde_json::from_slice(&BASE64.decode(part)?)?)
}

fn decode_number(member: &Value) -> Outcome<BigUint> {
    Ok(BigUint::from_bytes_be(&BASE64.decode(member.as_str().ok_or("the key is not an RSA key")?)?))
}
