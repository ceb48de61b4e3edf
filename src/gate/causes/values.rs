//! Causes in which the right key holds a value of the wrong form.

use jsonschema::JsonType;
use serde_json::Value;

use super::context::DiagnosisContext;
use super::edit::Edit;
use super::likeness::{Difference, only_match, typos};
use super::{Diagnosis, advice_for, name_of_value};
use crate::gate::Failure;
use crate::gate::failures::Expected;
use crate::gate::wording::type_name;
use crate::json::{Document, Kind, pointer};
use crate::text::clip;

pub(super) fn found(failure: &Failure, message: String, edit: Option<Edit>) -> Diagnosis {
    Diagnosis {
        path: failure.path.clone(),
        message,
        advice: advice_for(failure),
        also: Vec::new(),
        edit,
        is_guess: false,
    }
}

fn replaced(failure: &Failure, message: String, value: Value) -> Option<Diagnosis> {
    Some(found(failure, message, Some(Edit::Set(failure.path.clone(), value))))
}

/// The value that breaks a rule of its own, as against a key that should or should not be there.
fn sent<'a>(context: &DiagnosisContext<'a>, failure: &Failure) -> Option<&'a Value> {
    context.at(&failure.path).filter(|_| !matches!(failure.expected, Expected::Key | Expected::NoKey))
}

/// The type by which the failed rule would accept `value`.
fn accepted(failure: &Failure, value: &Value) -> Option<JsonType> {
    let own = JsonType::from(value);
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    match failure.expected {
        Expected::Types(types) if types.contains(own) => Some(own),
        Expected::Types(types) => (is_whole && types.contains(JsonType::Integer)).then_some(JsonType::Integer),
        _ => failure.options().iter().any(|option| jsonschema::json::cmp::equal(option, value)).then_some(own),
    }
}

fn quoted(text: &str) -> String {
    Value::from(clip(text, 40)).to_string()
}

/// Whether it stands for no value.
pub(super) fn is_placeholder(value: &Value) -> bool {
    let words = ["", "null", "none", "undefined", "nil", "n/a"];
    value.is_null()
        || value.as_str().is_some_and(|text| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word)))
}

pub(super) fn placeholder(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let shown = sent(context, failure).filter(|value| is_placeholder(value))?.as_str().map_or("null".into(), quoted);
    // "None" for the option "none" is a real answer in the wrong case.
    if failure.path.is_empty()
        || !context.at(pointer::parent(&failure.path))?.is_object()
        || near_enum(context, failure).is_some()
    {
        return None;
    }
    let edit = Edit::Remove(failure.path.clone());
    let key = pointer::last(&failure.path);
    let owners = context.owners(failure);
    let is_required = owners.iter().any(|sub| sub.required.iter().any(|name| *name == key));
    // Only one of several branches may require it.
    let is_spared = || {
        context
            .after(&edit)
            .is_some_and(|remaining| !remaining.iter().any(|left| pointer::is_within(&failure.path, &left.path)))
    };
    (!is_required || (owners.len() > 1 && is_spared())).then(|| Diagnosis {
        advice: format!("Leave {} out when it has no value; otherwise it {}.", failure.path, failure.rule),
        ..found(failure, format!("{} is optional but was sent as {shown}", failure.path), Some(edit))
    })
}

pub(super) fn stringified(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let text = sent(context, failure)?.as_str().filter(|_| matches!(failure.expected, Expected::Types(_)))?;
    let mut inner =
        Document::parse(text).or_else(|fault| Document::parse(super::relaxed::relax(text).ok_or(fault)?.0)).ok()?;
    // Encoding twice leaves a string in a string.
    while let Some(deeper) = inner.root().string().and_then(|text| Document::parse(text).ok()) {
        inner = deeper;
    }
    let is_sound = |root: crate::json::Node| {
        super::keeps_its_digits(root) && root.descendants().all(|node| node.repeated_keys().is_empty())
    };
    let value = Some(inner.root()).filter(|root| (root.is_object() || root.is_array()) && is_sound(*root))?.to_value();
    let message =
        format!("{} is a string that holds {}", name_of_value(&failure.path), type_name(accepted(failure, &value)?));
    replaced(failure, message, value)
}

pub(super) fn scalar_type(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let (was, value) = match sent(context, failure)? {
        Value::String(text) if text.len() < 40 => {
            let lowered = text.to_lowercase();
            let inner = Document::parse(if lowered == "none" { "null" } else { &lowered }).ok()?;
            let is_scalar = matches!(inner.root().kind(), Kind::Number | Kind::Boolean | Kind::Null)
                && super::keeps_its_digits(inner.root());
            (format!("the string {}", quoted(text)), is_scalar.then(|| inner.root().to_value())?)
        }
        Value::Number(number) => {
            let digits = context.digits(&failure.path, number);
            let flag = Some(Value::Bool(digits == "1"))
                .filter(|flag| matches!(&*digits, "0" | "1") && accepted(failure, flag).is_some());
            (format!("the number {digits}"), flag.unwrap_or_else(|| digits.into()))
        }
        Value::Bool(flag) => (format!("the boolean {flag}"), flag.to_string().into()),
        _ => return None,
    };
    let message = format!("{} is {was}, not {}", name_of_value(&failure.path), type_name(accepted(failure, &value)?));
    replaced(failure, message, value)
}

pub(super) fn near_enum(context: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let text = sent(context, failure)?.as_str().filter(|text| !failure.options().is_empty() && text.len() < 200)?;
    // A separator between words means nothing. At an end or after a digit it may be a sign or a point.
    let plain = |text: &str| -> String {
        let text = text.trim().to_lowercase();
        let kept = text.char_indices().filter(|(at, character)| match character {
            '_' | ' ' => false,
            '-' | '.' => {
                *at == 0 || *at + 1 == text.len() || text[..*at].ends_with(|before: char| before.is_ascii_digit())
            }
            _ => true,
        });
        kept.map(|(_, character)| character).collect()
    };
    let sent_plain = plain(text);
    let is_typo = |option: &str| {
        let option = plain(option);
        // A sign reverses a sort order, and one other letter in a name makes another name.
        let differs_in_sign = [&option, &sent_plain].iter().any(|text| text.starts_with(['-', '+', '!']));
        let is_another_name = text.starts_with(char::is_uppercase)
            && text.ends_with(char::is_lowercase)
            && strsim::hamming(&option, &sent_plain) == Ok(1);
        !differs_in_sign
            && !is_another_name
            && option.len().max(sent_plain.len()) >= 4
            && typos(&option, &sent_plain) == Some(1)
    };
    let tests: [Difference; 3] = [
        ("case", &|option| option.to_lowercase() == text.to_lowercase()),
        ("case and separators", &|option| plain(option) == sent_plain),
        ("one typo", &is_typo),
    ];
    let (meant, _) = only_match(&tests, failure.options().iter().filter_map(Value::as_str))?;
    replaced(
        failure,
        format!("{} {} should be {}", name_of_value(&failure.path), quoted(text), quoted(meant)),
        meant.into(),
    )
}

pub(super) fn bad_value(_: &DiagnosisContext, failure: &Failure) -> Option<Diagnosis> {
    let message = match (&failure.expected, failure.path.as_str()) {
        (Expected::Branches(_), path) => format!("{} {}", name_of_value(path), failure.rule),
        (_, "") => failure.message.clone(),
        (_, path) if failure.message.starts_with("the ") => format!("{path}: {}", failure.message),
        (_, path) => format!("{path} {}", failure.message),
    };
    Some(found(failure, message, None))
}
