//! A value and a schema in, a verdict out. Pure functions, which know nothing of files or sessions.

pub mod causes;
mod dates;
mod failures;
mod names;
pub mod value_warnings;
mod wording;
mod written_calls;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use causes::Cause;
pub use failures::Failure;
pub use names::{CauseKind, Reason};
pub use value_warnings::ValueWarnings;
pub use written_calls::WrittenForm;

use crate::json::{Node, SyntaxErrorKind, Tape};
use crate::schema::{Compiled, Schema, with_step_limit};
use crate::secrets::Mask;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bitcode::Encode, bitcode::Decode)]
pub enum Gate {
    Pass,
    Fail,
    #[default]
    Unchecked,
}

impl Gate {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Unchecked => "unchecked",
        }
    }
}

/// Which of a row's values is validated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Arguments,
    Answer,
    Result,
}

/// The tools that were offered. A schema is parsed only for the one that a call seems to have meant.
#[derive(Clone, Copy)]
pub struct KnownTools<'a> {
    pub names: &'a [&'a str],
    pub schema_of: &'a dyn Fn(usize) -> Option<Arc<Schema>>,
}

/// The text to validate, and what the log says about it.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub text: &'a str,
    pub target: Target,
    /// A card may stand in prose or a fence.
    pub may_be_wrapped: bool,
    pub delivery: Delivery,
    pub formats: bool,
}

impl Instance<'_> {
    fn is_cut(self) -> bool {
        matches!(self.delivery, Delivery::CutOff | Delivery::EndedEarly)
    }
}

/// What the log says of how a text arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Whole,
    /// It was cut off, though what was kept may parse.
    CutOff,
    /// Its response ended early, and it may or may not have been finished by then.
    EndedEarly,
    /// Its streamed fragments came under several indexes.
    Scattered,
}

/// What an instance is validated against.
#[derive(Clone, Copy)]
pub enum Expectation<'a> {
    Schema(&'a Schema),
    /// There is no schema, so only text that no schema could pass fails.
    Nothing,
    /// The call names a tool that is not among these.
    UnknownTool {
        name: &'a str,
        known: KnownTools<'a>,
    },
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Verdict {
    pub gate: Gate,
    /// Why a schema that was there could not decide.
    pub undecided: Option<String>,
    /// Whether every rule of a schema was applied to every key, so that a key with no failure passed.
    pub has_checked_keys: bool,
    /// Whether the text and its repair were searched for credentials, and hold none.
    pub is_free_of_credentials: bool,
    pub failures: Vec<Failure>,
    pub causes: Vec<Cause>,
    /// The repaired value as JSON text, if it passes.
    pub repair: Option<String>,
    pub value_warnings: Option<Box<ValueWarnings>>,
    /// Where the card is in the text, if it had to be cut out.
    pub card: Option<Range<usize>>,
}

impl Verdict {
    pub const fn plain(gate: Gate) -> Self {
        Self {
            gate,
            undecided: None,
            has_checked_keys: matches!(gate, Gate::Pass),
            is_free_of_credentials: false,
            failures: Vec::new(),
            causes: Vec::new(),
            repair: None,
            value_warnings: None,
            card: None,
        }
    }

    /// Whether it says no more than its gate does.
    pub fn is_plain(&self) -> bool {
        self.gate != Gate::Fail && self.undecided.is_none() && self.value_warnings.is_none() && self.card.is_none()
    }

    /// The verdict on a result that lacks the structured value that its tool's output schema calls for.
    pub fn missing_output() -> Self {
        let message = "the result has no structured content".into();
        Self::failed(vec![Failure::new(String::new(), Reason::Required, message, "is required".into())])
    }

    pub fn undecided(why: impl Into<String>) -> Self {
        Self { undecided: Some(why.into()), ..Self::default() }
    }

    fn failed(failures: Vec<Failure>) -> Self {
        Self { failures, ..Self::plain(Gate::Fail) }
    }

    /// Hides the credentials of `text`, which it is the verdict on, in all its messages. The repair stays whole.
    fn mask_messages(&mut self, text: &str) {
        let digits = self.value_warnings.as_mut().and_then(|warnings| warnings.unsafe_integer.as_mut());
        if self.failures.is_empty() && digits.is_none() {
            return;
        }
        // A value under a wrong key is known as a credential only in the repair.
        let mut mask = Mask::of([text].into_iter().chain(self.repair.as_deref()));
        self.failures.iter().for_each(|failure| mask.add_options(&failure.path, &failure.rule));
        self.is_free_of_credentials = mask.is_empty();
        let failures = self.failures.iter_mut().flat_map(|failure| [&mut failure.message, &mut failure.rule]);
        let causes = self.causes.iter_mut().flat_map(|cause| [&mut cause.message, &mut cause.advice]);
        failures.chain(causes).chain(digits.map(|(_, digits)| digits)).for_each(|message| mask.message(message));
    }

    /// The failures that no cause explains.
    pub fn unexplained_failures(&self) -> impl Iterator<Item = &Failure> + Clone {
        let mut is_explained = vec![false; self.failures.len()];
        self.causes.iter().flat_map(|cause| &cause.explains).for_each(|failure| is_explained[*failure] = true);
        self.failures.iter().zip(is_explained).filter(|(_, is_explained)| !is_explained).map(|(failure, _)| failure)
    }

    /// The part of an instance's text that was validated.
    pub fn validated_part<'a>(&self, text: &'a str) -> &'a str {
        self.card.clone().and_then(|card| text.get(card)).unwrap_or(text)
    }
}

/// A schema that is ready to validate.
#[derive(Clone, Copy)]
struct SchemaValidator<'a> {
    schema: &'a Schema,
    compiled: &'a Compiled,
    target: Target,
}

impl<'a> SchemaValidator<'a> {
    fn new(schema: &'a Schema, instance: Instance) -> Result<Self, String> {
        let compiled = schema.compiled(instance.formats).map_err(|unusable| unusable.why.clone())?;
        Ok(Self { schema, compiled, target: instance.target })
    }

    /// The failures of a value with no repeated key, or why that cannot be decided.
    fn failures(self, value: Node) -> Result<Vec<Failure>, &'a str> {
        if self.target == Target::Arguments && !value.is_object() {
            return Ok(vec![Failure::not_an_object(value)]);
        }
        let failures = with_step_limit(value, || match self.compiled.validator.is_valid(value) {
            true => Ok(Vec::new()),
            false => failures::explain(self.schema, self.compiled.validator.iter_errors(value)),
        });
        let mut failures = failures
            .unwrap_or(Err("validation passed its limit of steps: the schema's unions multiply on this value"))?;
        let Some(left_out) = &self.compiled.left_out else { return Ok(failures) };
        // Without the rule, a value may fit a subschema that it must not fit, so such failures are not certain.
        let is_certain = |failure: &Failure| {
            !matches!(
                failure.reason,
                Reason::OneOf | Reason::MaxContains | Reason::UnevaluatedProperties | Reason::UnevaluatedItems
            )
        };
        failures.retain(is_certain);
        if failures.is_empty() || self.schema.graph().has_tests() { Err(&left_out.why) } else { Ok(failures) }
    }
}

/// The verdict's messages quote no credential. `tape` is memory to reuse.
pub fn validate(instance: Instance, expectation: Expectation, tape: &mut Tape) -> Verdict {
    let validator = match expectation {
        Expectation::Schema(schema) => Some(SchemaValidator::new(schema, instance)),
        _ => None,
    };
    let usable = validator.as_ref().and_then(|validator| validator.as_ref().ok().copied());
    let mut verdict = match (tape.parse(instance.text), validator) {
        (_, None) if instance.target != Target::Arguments => Verdict::default(),
        (_, Some(Err(why))) if instance.target != Target::Arguments => Verdict::undecided(why),
        (Err(fault), _) if fault.kind == SyntaxErrorKind::TooDeep => Verdict::undecided(fault.kind.to_string()),
        (Err(_), _)
            if instance.may_be_wrapped
                && let Some(card) = causes::only_object(instance.text) =>
        {
            let inner = Instance { text: &instance.text[card.clone()], may_be_wrapped: false, ..instance };
            Verdict { card: Some(card), ..validate(inner, expectation, tape) }
        }
        (Err(_), _)
            if let Expectation::UnknownTool { name, known } = expectation
                && let Some(verdict) = causes::of_arguments_in_name(instance, name, known) =>
        {
            verdict
        }
        (Err(fault), _) => causes::of_text(instance, fault, usable),
        (Ok(_), _) if instance.delivery == Delivery::CutOff => causes::of_cut_off(),
        (Ok(value), _) if instance.delivery == Delivery::Scattered => causes::of_scattered(value, usable),
        (Ok(value), validator) => validate_value(instance, expectation, value, validator),
    };
    if instance.target == Target::Answer
        && verdict.gate != Gate::Pass
        && let Some(call) = written_calls::call_in_text(instance.text)
    {
        verdict.value_warnings.get_or_insert_default().call_in_text = Some(call);
    }
    verdict.mask_messages(instance.text);
    verdict
}

fn validate_value(
    instance: Instance,
    expectation: Expectation,
    value: Node,
    validator: Option<Result<SchemaValidator, String>>,
) -> Verdict {
    let scan = value_warnings::scan(value);
    let mut repeated = if scan.has_repeated_key { failures::repeated_keys(value) } else { Vec::new() };
    // The validator must see only the last of a repeated key.
    let (settled, mut settled_tape) =
        (if repeated.is_empty() { Cow::Borrowed("") } else { value.to_value().to_string().into() }, Tape::default());
    let value = if repeated.is_empty() { value } else { settled_tape.parse(&settled).unwrap_or(value) };

    let mut verdict = match (expectation, &validator) {
        (Expectation::UnknownTool { name, known }, _) => causes::of_unknown_tool(instance, value, name, known),
        (_, Some(Ok(validator))) => match validator.failures(value) {
            Ok(failures) if failures.is_empty() => Verdict::plain(Gate::Pass),
            Ok(failures) => Verdict {
                has_checked_keys: validator.compiled.left_out.is_none(),
                ..causes::of_value(*validator, value, failures)
            },
            Err(why) => Verdict::undecided(why),
        },
        _ if !value.is_object() => Verdict::failed(vec![Failure::not_an_object(value)]),
        (_, Some(Err(why))) => Verdict::undecided(why),
        (_, None) => Verdict::default(),
    };
    if !repeated.is_empty() {
        verdict.failures.append(&mut repeated);
        // Which value was meant is a guess, so no repair is offered.
        verdict = Verdict { gate: Gate::Fail, undecided: None, repair: None, ..verdict };
    }
    if instance.delivery == Delivery::EndedEarly && verdict.has_checked_keys && verdict.gate == Gate::Fail {
        causes::blame_early_end(&mut verdict);
    }
    let passed = validator.and_then(Result::ok).filter(|_| verdict.gate == Gate::Pass);
    verdict.value_warnings = value_warnings::of_value(value, scan, passed.map(|validator| validator.schema));
    verdict
}

#[cfg(test)]
mod tests;
