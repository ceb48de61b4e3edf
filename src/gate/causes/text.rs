//! Causes of text that is not one JSON value.

use crate::gate::CauseKind;
use crate::gate::Reason;
use std::ops::Range;

use super::relaxed::relax;
use super::{Cause, diagnose_repaired, repetition};
use crate::gate::Target;
use crate::gate::{Failure, Instance, SchemaValidator, Verdict};
use crate::json::{Document, Node, SyntaxError, SyntaxErrorKind, Tape};
use crate::text::clip;

/// What was done to the text, and the JSON that it was meant to be if that is certain.
pub(super) struct TextDiagnosis {
    pub message: String,
    pub meant: Option<String>,
}

type Detector = fn(Instance, SyntaxError) -> Option<TextDiagnosis>;

pub(super) const TEXT_CAUSES: &[(CauseKind, Detector)] = &[
    (CauseKind::Empty, empty),
    (CauseKind::Concatenated, concatenated),
    (CauseKind::Stream, repetition::cumulative_stream),
    (CauseKind::Runaway, repetition::runaway),
    (CauseKind::Prose, leaked_reasoning),
    (CauseKind::Truncated, truncated),
    (CauseKind::AlmostJson, almost_json),
    (CauseKind::Prose, prose),
];

fn cause(kind: CauseKind, message: String) -> Cause {
    let advice = match kind {
        CauseKind::Truncated | CauseKind::Runaway => {
            "Send the whole JSON object again, with shorter values if it is long."
        }
        CauseKind::AlmostJson => {
            "Send strict JSON: keys and strings in double quotes; true, false and null in lower case."
        }
        _ => "Send exactly one JSON object, with nothing before or after it.",
    };
    Cause { kind, path: String::new(), general_path: None, message, advice: advice.into(), explains: vec![0] }
}

pub(in crate::gate) fn of_text(instance: Instance, fault: SyntaxError, validator: Option<SchemaValidator>) -> Verdict {
    let mut verdict = Verdict::failed(vec![Failure::not_json(instance.text, fault)]);
    let Some((kind, diagnosis)) = TEXT_CAUSES.iter().find_map(|(kind, detect)| Some((*kind, detect(instance, fault)?)))
    else {
        return verdict;
    };
    verdict.causes.push(cause(kind, diagnosis.message));
    if let (Some(validator), Some(meant)) = (validator, diagnosis.meant.and_then(|meant| Document::parse(meant).ok())) {
        diagnose_repaired(&mut verdict, validator, meant.root());
    }
    verdict
}

pub(in crate::gate) fn of_cut_off() -> Verdict {
    let message = "the token limit cut it off, and the log holds only the part that parsed";
    let failure = Failure::new(String::new(), Reason::Json, message.into(), "must be complete".into());
    Verdict { causes: vec![cause(CauseKind::Truncated, message.into())], ..Verdict::failed(vec![failure]) }
}

/// Puts the failures of a value that parses down to the early end of its response.
pub(in crate::gate) fn blame_early_end(verdict: &mut Verdict) {
    let message = "the response was ended early, as by the token limit, so the call is unfinished though it parses";
    let left_out = verdict.causes.extract_if(.., |cause| cause.kind == CauseKind::MissingKey);
    // It stands for the first failure even if another cause does too, so that it makes a group.
    let explains = left_out.flat_map(|cause| cause.explains).chain([0]).collect();
    verdict.causes.insert(0, Cause { explains, ..cause(CauseKind::Truncated, message.into()) });
    verdict.repair = None;
}

/// `joined` is what the fragments add up to, whatever their indexes.
pub(in crate::gate) fn of_scattered(joined: Node, validator: Option<SchemaValidator>) -> Verdict {
    let message = "its streamed fragments drift to new indexes, so a client that joins them by index gets broken JSON";
    let failure = Failure::new(String::new(), Reason::Json, message.into(), "must arrive under one index".into());
    let mut verdict =
        Verdict { causes: vec![cause(CauseKind::Stream, message.into())], ..Verdict::failed(vec![failure]) };
    validator.into_iter().for_each(|validator| diagnose_repaired(&mut verdict, validator, joined));
    verdict
}

fn leaked_reasoning(instance: Instance, fault: SyntaxError) -> Option<TextDiagnosis> {
    const ENDS: &[&str] =
        &["</think>", "</thinking>", "</thought>", "</reasoning>", "[/THINK]", "◁/think▷", "final<|message|>"];
    const STARTS: &[&str] =
        &["<think>", "<thinking>", "<thought>", "<reasoning>", "[THINK]", "◁think▷", "<|channel|>analysis"];
    // A tag before the fault is inside a JSON string.
    let text = instance.text.get(fault.at..)?;
    let what = if instance.target == Target::Arguments { "the arguments" } else { "the card" };
    let Some(end) = ENDS.iter().filter_map(|tag| Some(text.rfind(tag)? + tag.len())).max() else {
        let message = format!("the text is the model's reasoning, which never reached {what}");
        let is_reasoning = STARTS.iter().any(|tag| instance.text.trim_start().starts_with(tag));
        return is_reasoning.then_some(TextDiagnosis { message, meant: None });
    };
    let meant = only_object(&text[end..]).map(|object| text[end..][object].into());
    Some(TextDiagnosis { message: format!("the model's reasoning leaked in front of {what}"), meant })
}

fn empty(instance: Instance, _: SyntaxError) -> Option<TextDiagnosis> {
    (instance.text.trim().is_empty() && !instance.is_cut())
        .then(|| TextDiagnosis { message: "the text is empty, which is not {}".into(), meant: Some("{}".into()) })
}

fn concatenated(instance: Instance, _: SyntaxError) -> Option<TextDiagnosis> {
    let (mut rest, mut objects) = (instance.text.trim(), Vec::new());
    while !rest.is_empty() {
        let length = Tape::default().lex(rest.as_bytes(), None).ok().filter(|_| rest.starts_with('{'))?;
        objects.push(Document::parse(&rest[..length]).ok()?);
        rest = rest[length..].trim_start_matches([' ', '\n', '\r', '\t', ',']);
    }
    let count = Some(objects.len()).filter(|count| *count > 1)?;
    // A stream's opening placeholder may be glued to the front.
    let last = objects.last()?.root();
    let agree = objects
        .iter()
        .all(|object| object.root().members().next().is_none() || object.root().digest() == last.digest());
    let number = if count == 2 { "two".into() } else { count.to_string() };
    let message = format!("the text holds {number} {}objects, back to back", if agree { "" } else { "different " });
    Some(TextDiagnosis { message, meant: agree.then(|| last.raw().into()) })
}

fn truncated(instance: Instance, fault: SyntaxError) -> Option<TextDiagnosis> {
    let text = instance.text.trim_start();
    // What is cut may be a second object, or may have Python's quotes.
    let ends_early =
        |text: &str| Tape::default().parse(text).err().filter(|fault| fault.is_incomplete() && text.starts_with('{'));
    let relaxed = || ends_early(&relax(text).or_else(|| relax(&format!("{text}'")))?.0);
    let second =
        instance.text.get(fault.at..).filter(|_| fault.kind == SyntaxErrorKind::Expected("the end of the text"));
    let fault = second.and_then(ends_early).or_else(relaxed).unwrap_or(fault);
    let is_cut = instance.is_cut()
        || (fault.is_incomplete() && (instance.target == Target::Arguments || text.starts_with(['{', '['])));
    let place = match fault.kind {
        _ if text.is_empty() => "before it begins",
        SyntaxErrorKind::EndsInString => "inside a string",
        _ => "before its closing bracket",
    };
    is_cut.then(|| TextDiagnosis { message: format!("the text was cut off: it ends {place}"), meant: None })
}

fn almost_json(instance: Instance, fault: SyntaxError) -> Option<TextDiagnosis> {
    let (whole, rest) = instance.text.split_at_checked(fault.at)?;
    let (meant, deviation) = match relax(instance.text)
        .filter(|(meant, _)| meant.starts_with(['{', '[']) && Tape::default().parse(meant).is_ok())
    {
        Some(relaxed) => relaxed,
        None if Tape::default().parse(whole).is_ok()
            && rest.trim_matches(['}', ']', ';', ',', ' ', '\n']).is_empty() =>
        {
            (whole.into(), "a stray bracket or mark after its end")
        }
        None if instance.target == Target::Arguments
            && let Some(object) = only_object(instance.text) =>
        {
            (instance.text[object].into(), "a fence or other text around it")
        }
        None if instance.text.trim_start().starts_with('{')
            && (instance.target == Target::Arguments || objects_in(instance.text).1) =>
        {
            return Some(TextDiagnosis {
                message: format!("the text is almost JSON: {} at `{}`", fault.kind, clip(rest, 16)),
                meant: None,
            });
        }
        None => return None,
    };
    Some(TextDiagnosis { message: format!("the text is almost JSON: it has {deviation}"), meant: Some(meant) })
}

fn prose(instance: Instance, _: SyntaxError) -> Option<TextDiagnosis> {
    let (objects, has_broken) = objects_in(instance.text);
    let place = if instance.text.contains("```") { "a code fence" } else { "a sentence" };
    let (message, meant) = match &objects[..] {
        _ if instance.target == Target::Arguments => return None,
        _ if has_broken => (format!("the card is inside {place}, and is not whole JSON"), None),
        [] => ("the answer is prose, with no card in it".into(), None),
        [only] => (format!("the card is inside {place}"), Some(instance.text[only.clone()].into())),
        several => (format!("the answer is prose with {} JSON objects in it", several.len()), None),
    };
    Some(TextDiagnosis { message, meant })
}

/// The outermost JSON objects in a text, and whether something else opens as one and is not.
pub(in crate::gate) fn objects_in(text: &str) -> (Vec<Range<usize>>, bool) {
    let mut tape = Tape::default();
    let mut objects = Vec::new();
    let mut has_broken = false;
    let mut scan = 0;
    while let Some(start) = memchr::memchr(b'{', &text.as_bytes()[scan..]).map(|found| scan + found) {
        scan = match tape.lex(&text.as_bytes()[start..], None) {
            Ok(length) => {
                objects.push(start..start + length);
                start + length
            }
            Err(fault) => {
                has_broken |= text[start + 1..].trim_start().starts_with('"');
                start + fault.at.max(1)
            }
        };
    }
    (objects, has_broken)
}

/// The one JSON object in a text, if it has exactly one.
pub(in crate::gate) fn only_object(text: &str) -> Option<Range<usize>> {
    let (mut objects, has_broken) = objects_in(text);
    objects.pop().filter(|_| objects.is_empty() && !has_broken)
}
