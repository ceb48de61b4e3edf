//! Findings about what a value or an answer holds.

use crate::gate::{ValueWarnings, WrittenForm};
use crate::json::pointer;
use crate::schema::{ToolKey, ToolKind};
use crate::store::RowView;
use crate::text::{clip, listed};

fn value_warnings(row: RowView<'_>) -> Option<&ValueWarnings> {
    row.verdict().value_warnings.as_deref()
}

pub(super) fn undeclared_key(row: RowView) -> Option<String> {
    let keys = Some(&value_warnings(row)?.undeclared_keys).filter(|keys| !keys.is_empty())?;
    let (verb, them) = if keys.len() == 1 { ("passes", "it") } else { ("pass", "them") };
    let near_miss = value_warnings(row)?.near_miss.as_ref();
    let meant = near_miss.map(|(path, key)| format!(". {path} was probably meant as `{key}`, which was not sent"));
    Some(format!(
        "{} {verb} only because the object is open: the schema does not declare {them}{}",
        listed(keys, "and"),
        meant.unwrap_or_default()
    ))
}

pub(super) fn unsafe_integer(row: RowView) -> Option<String> {
    let (path, digits) = value_warnings(row)?.unsafe_integer.as_ref()?;
    Some(format!("{} is {digits}, beyond 2^53, which a JavaScript host rounds", pointer::shown(path)))
}

pub(super) fn markup_in_value(row: RowView) -> Option<String> {
    let (path, markup) = value_warnings(row)?.markup.as_ref()?;
    Some(format!("{} holds the tool-call markup {markup}, so it probably swallowed a parameter", pointer::shown(path)))
}

pub(super) fn call_in_text(row: RowView) -> Option<String> {
    let call = value_warnings(row)?.call_in_text.as_ref()?;
    let key = ToolKey::new(ToolKind::Function, "", &call.tool);
    let calls_it = |other: RowView| other.tool().is_some_and(|tool| tool.name == call.tool);
    let is_a_tool = row.store.declarations.log_has_tool(row.source().log, key)
        || row.store.overrides.tools().any(|(_, name)| name == call.tool)
        || row.beside(true).any(calls_it);
    // An answer may quote the call that it has just made.
    let ran = row.beside(true).take_while(|other| !other.is_card() && other.row.turn == row.row.turn).any(calls_it);
    let is_a_call = match call.form {
        WrittenForm::Markup => true,
        WrittenForm::WholeAnswer => !ran && (is_a_tool || row.store.declarations.log_has_tools(row.source().log)),
        WrittenForm::Mention => !ran && is_a_tool,
    };
    is_a_call.then(|| format!("the answer holds a call to `{}` as text, which never ran", clip(&call.tool, 80)))
}

pub(super) fn card_in_prose(row: RowView) -> Option<String> {
    row.verdict().card.as_ref().map(|_| "the card had to be cut out of prose or a fence".into())
}

pub(super) fn null_as_text(row: RowView) -> Option<String> {
    let (path, word) = value_warnings(row)?.null_as_text.as_ref()?;
    Some(format!("{path} is the text \"{word}\", where no value was probably meant"))
}

pub(super) fn double_escaped(row: RowView) -> Option<String> {
    let path = value_warnings(row)?.double_escaped.as_ref()?;
    Some(format!("{} has \\n written out and no line break, so it was probably escaped twice", pointer::shown(path)))
}

pub(super) fn copied_example(row: RowView) -> Option<String> {
    let examples = row.store.examples.of_tool(row.tool()?.key)?;
    // Without the user's words, nothing is known of where a value came from.
    let value = row.value().filter(|_| row.conversation().first_message != 0)?;
    let mut copied = None;
    value.root().walk(&mut String::new(), &mut |path, node| {
        let is_copied = |example: &str| {
            node.is(example) && !row.store.examples.was_mentioned(row.row.conversation, example, row.id)
        };
        if copied.is_none() && examples.iter().any(|example| is_copied(example)) {
            copied =
                Some(format!("{path} is the schema's own example, which appears nowhere earlier in the conversation"));
        }
    });
    copied
}
