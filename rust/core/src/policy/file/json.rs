//! JSON values, read only as deep as the format goes. Each is kept as text until its type is known.

use std::collections::HashSet;
use std::fmt::{self, Write};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Result;
use crate::costs::print::in_full;
use crate::error::refuse;
use crate::policy::labels::{Label, listed};

/// Python reads no longer integer.
const MOST_DIGITS: usize = 4300;

pub(super) type Json<'a> = &'a RawValue;

/// `json` as a `T`, or a refusal that says what it `must` be.
pub(super) fn typed<'a, T: Deserialize<'a>>(json: Json<'a>, must: &str) -> Result<T> {
    let Ok(value) = serde_json::from_str(json.get()) else { refuse!("{must}, but is {:.60}", json.get()) };
    Ok(value)
}

pub(super) fn optional(json: Json<'_>) -> Option<Json<'_>> {
    (json.get() != "null").then_some(json)
}

/// JSON's numbers are among Rust's, and its other values are not.
pub(super) fn number(json: Json) -> Option<f64> {
    json.get().parse().ok()
}

/// `field` is where it stands.
pub(super) fn label(json: Json, field: &str) -> Result<Label> {
    let text = json.get();
    let is_whole = text.trim_start_matches('-').bytes().all(|sign| sign.is_ascii_digit());
    Ok(match (text, number(json)) {
        ("true" | "false", _) => Label::Bool(text == "true"),
        _ if text.starts_with('"') => {
            serde_json::from_str(text).map_or_else(|_| Label::Json(text.into()), Label::Text)
        }
        _ if is_whole && text.trim_start_matches('-').len() <= MOST_DIGITS => {
            text.parse().map_or_else(|_| Label::Json(text.into()), Label::Integer)
        }
        (_, Some(number)) if number.is_finite() => Label::Float(number),
        _ => {
            refuse!("in \"{field}\", {text:.60} is no label, which is text, an integer, a float or a boolean")
        }
    })
}

pub(super) fn of_label(label: &Label) -> String {
    match label {
        Label::Text(text) => of_text(text),
        other => other.to_string(),
    }
}

/// In ASCII, so that a file survives being written and read in any common encoding.
pub(super) fn of_text(text: &str) -> String {
    let mut ascii = String::new();
    for unit in serde_json::Value::from(text).to_string().encode_utf16() {
        _ = if unit < 128 { ascii.write_char((unit as u8).into()) } else { write!(ascii, "\\u{unit:04x}") };
    }
    ascii
}

pub(super) fn of_number(number: f64) -> String {
    match serde_json::Number::from_f64(number) {
        Some(finite) if number.abs() >= 1e15 || number.fract() != 0.0 => finite.to_string(),
        Some(_) => in_full(number),
        None => of_text(&in_full(number)),
    }
}

/// An object's fields in order, with any repeats, which a map would hide.
pub(super) struct Pairs<'a>(pub Vec<(Json<'a>, Json<'a>)>);

impl<'a> Deserialize<'a> for Pairs<'a> {
    fn deserialize<D: Deserializer<'a>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

pub(super) struct Fields<'a>(pub Vec<(Label, Json<'a>)>);

impl<'a> Fields<'a> {
    pub fn of(json: Json<'a>, must: &str) -> Result<Self> {
        let Pairs(pairs) = typed(json, must)?;
        let fields = Self(
            pairs.into_iter().map(|(name, value)| Ok((label(name, "")?, value))).collect::<Result<_>>()?,
        );
        let mut seen = HashSet::new();
        if let Some((name, _)) = fields.0.iter().find(|(name, _)| !seen.insert(name)) {
            refuse!("it is not valid JSON, since the field {} is repeated", name.quoted());
        }
        Ok(fields)
    }

    /// `null` if it is absent.
    pub fn get(&self, name: &str) -> Json<'a> {
        let name = Label::from(name);
        self.0.iter().find(|field| field.0 == name).map_or(RawValue::NULL, |field| field.1)
    }

    /// Refuses it, as `what`, unless it has just these fields.
    pub fn check(&self, names: &[&str], what: &str) -> Result<()> {
        let (names, found): (Vec<Label>, Vec<Label>) = (
            names.iter().map(|&name| name.into()).collect(),
            self.0.iter().map(|field| field.0.clone()).collect(),
        );
        let fault = |verb: &str, some: &[Label], others: &[Label]| {
            let odd: Vec<Label> = some.iter().filter(|name| !others.contains(name)).cloned().collect();
            (!odd.is_empty()).then(|| format!("{verb} fields {}", listed(&odd)))
        };
        let faults = [fault("lacks the", &names, &found), fault("has the unknown", &found, &names)];
        match faults.into_iter().flatten().collect::<Vec<_>>().join(" and ") {
            faults if faults.is_empty() => Ok(()),
            faults => refuse!("{what} {faults}"),
        }
    }
}
