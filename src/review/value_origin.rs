//! Finds where in a conversation a failing value came from.

use std::borrow::Cow;

use crate::ids::Id;
use crate::json::Kind;
use crate::store::{RowView, Speaker, Store, TimelineEvent};

/// The text of a message or of a result.
pub fn text_of(event: TimelineEvent, store: &Store) -> Option<Cow<'_, str>> {
    match event {
        TimelineEvent::Message(_, text) => Some(store.spool.get(text)),
        TimelineEvent::ResultOf(row) => Some(store.row(row.index()).reply()?.text),
        TimelineEvent::Row(_) => None,
    }
}

/// Like [`text_of`], but without what the model wrote, which cannot be where it got a value from.
pub fn given_text(event: TimelineEvent, store: &Store) -> Option<Cow<'_, str>> {
    if matches!(event, TimelineEvent::Message(Speaker::Model, _)) { None } else { text_of(event, store) }
}

/// The first failing string or number of a row. A very short one or a JSON literal could come from
/// anywhere, and a credential is not shown.
pub fn failing_value(row: RowView) -> Option<String> {
    let value = row.value().filter(|_| row.mask().is_empty())?;
    let mut at_fault = row.verdict().failures.iter().map(|failure| value.root().at(&failure.path));
    at_fault.find_map(|node| {
        let text = node.string().or((node.kind() == Kind::Number).then(|| node.raw().into()))?;
        let is_literal = ["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
        ((2..=200).contains(&text.len()) && !is_literal).then(|| text.into_owned())
    })
}

/// Where `value` stands in a text as a whole word or number.
pub fn find_whole(text: &str, value: &str) -> Option<usize> {
    text.match_indices(value).map(|(at, _)| at).find(|at| {
        let neighbours = [text[..*at].chars().next_back(), text[at + value.len()..].chars().next()];
        !neighbours.into_iter().flatten().any(char::is_alphanumeric)
    })
}
