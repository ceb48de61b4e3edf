//! A value and a schema in, a verdict out. Pure functions, which know nothing of files or sessions.

pub mod causes;
mod failures;
pub mod oddities;
mod wording;

use std::borrow::Cow;
use std::ops::Range;

pub use causes::Cause;
pub use failures::Failure;
pub use oddities::Oddities;

use crate::json::{FaultKind, Node, Tape};
use crate::schema::{Role, Schema, Tool, Validator, with_fuel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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

/// What is to be judged.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub text: &'a str,
    pub role: Role,
    /// A card may stand in prose or a fence.
    pub may_be_wrapped: bool,
    /// The log says that the token limit cut it off, though what was kept may parse.
    pub cut_off: bool,
    pub formats: bool,
}

/// What it is judged by.
#[derive(Clone, Copy)]
pub enum Standard<'a> {
    Schema(&'a Schema),
    Nothing,
    /// The call names a tool that is not among these.
    UnknownTool {
        name: &'a str,
        known: &'a [&'a Tool],
    },
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Verdict {
    pub gate: Gate,
    /// Why a schema that was there could not decide.
    pub undecided: Option<String>,
    pub failures: Vec<Failure>,
    pub causes: Vec<Cause>,
    /// The repaired value as JSON text, if it passes.
    pub repair: Option<String>,
    pub oddities: Option<Box<Oddities>>,
    /// Where the card is in the text, if it had to be cut out.
    pub card: Option<Range<usize>>,
}

impl Verdict {
    pub const fn plain(gate: Gate) -> Self {
        Self {
            gate,
            undecided: None,
            failures: Vec::new(),
            causes: Vec::new(),
            repair: None,
            oddities: None,
            card: None,
        }
    }

    /// Whether it says no more than its gate does.
    pub fn is_plain(&self) -> bool {
        self.gate != Gate::Fail && self.undecided.is_none() && self.oddities.is_none() && self.card.is_none()
    }

    fn undecided(why: impl Into<String>) -> Self {
        Self { undecided: Some(why.into()), ..Self::default() }
    }

    fn failed(failures: Vec<Failure>) -> Self {
        Self { failures, ..Self::plain(Gate::Fail) }
    }

    /// The part of a subject's text that was judged.
    pub fn judged<'a>(&self, text: &'a str) -> &'a str {
        self.card.clone().and_then(|card| text.get(card)).unwrap_or(text)
    }
}

/// A schema that is ready to validate.
#[derive(Clone, Copy)]
struct Judge<'a> {
    schema: &'a Schema,
    validator: &'a Validator,
    role: Role,
}

impl<'a> Judge<'a> {
    fn new(schema: &'a Schema, subject: Subject) -> Result<Self, String> {
        let validator = schema.validator(subject.formats).map_err(|unusable| unusable.why.clone())?;
        Ok(Self { schema, validator, role: subject.role })
    }

    /// The failures of a value with no repeated key, or why that cannot be decided.
    fn failures(self, value: Node) -> Result<Vec<Failure>, &'static str> {
        if self.role != Role::Card && !value.is_object() {
            return Ok(vec![Failure::not_an_object(value)]);
        }
        let failures = with_fuel(value, || match self.validator.is_valid(value) {
            true => Ok(Vec::new()),
            false => failures::explain(self.schema, self.validator.iter_errors(value)),
        });
        failures.unwrap_or(Err("validation passed its limit of steps: the schema's unions multiply on this value"))
    }
}

/// `tape` is memory to reuse.
pub fn judge(subject: Subject, standard: Standard, tape: &mut Tape) -> Verdict {
    let judge = match standard {
        Standard::Schema(schema) => Some(Judge::new(schema, subject)),
        _ => None,
    };
    let usable = judge.as_ref().and_then(|judge| judge.as_ref().ok().copied());
    let mut verdict = match (tape.parse(subject.text), judge) {
        (_, None) if subject.role == Role::Card => Verdict::default(),
        (_, Some(Err(why))) if subject.role == Role::Card => Verdict::undecided(why),
        (Err(fault), _) if fault.kind == FaultKind::TooDeep => Verdict::undecided(fault.kind.to_string()),
        (Err(_), _)
            if subject.may_be_wrapped
                && let Some(card) = causes::only_object(subject.text) =>
        {
            let inner = Subject { text: &subject.text[card.clone()], may_be_wrapped: false, ..subject };
            Verdict { card: Some(card), ..self::judge(inner, standard, tape) }
        }
        (Err(fault), _) => causes::of_text(subject, fault, usable),
        (Ok(_), _) if subject.cut_off => causes::of_cut_off(),
        (Ok(value), judge) => judge_value(subject, standard, value, judge),
    };
    if subject.role == Role::Card
        && verdict.gate != Gate::Pass
        && let Some(call) = oddities::call_in_text(subject.text)
    {
        verdict.oddities.get_or_insert_default().call_in_text = Some(call);
    }
    verdict
}

fn judge_value(subject: Subject, standard: Standard, value: Node, judge: Option<Result<Judge, String>>) -> Verdict {
    let scan = oddities::scan(value);
    let mut repeated = if scan.has_repeated_key { failures::repeated_keys(value) } else { Vec::new() };
    // The validator must see only the last of a repeated key.
    let (settled, mut settled_tape) =
        (if repeated.is_empty() { Cow::Borrowed("") } else { value.to_value().to_string().into() }, Tape::default());
    let value = if repeated.is_empty() { value } else { settled_tape.parse(&settled).unwrap_or(value) };

    let mut verdict = match (standard, &judge) {
        (Standard::UnknownTool { name, known }, _) => causes::of_unknown_tool(subject, value, name, known),
        (_, Some(Ok(judge))) => match judge.failures(value) {
            Ok(failures) if failures.is_empty() => Verdict::plain(Gate::Pass),
            Ok(failures) => causes::of_value(*judge, value, failures),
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
    let passed = judge.and_then(Result::ok).filter(|_| verdict.gate == Gate::Pass);
    verdict.oddities = oddities::of_value(value, scan, passed.map(|judge| judge.schema));
    verdict
}

#[cfg(test)]
mod tests;
