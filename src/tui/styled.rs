//! Lines of text with roles, before any theme or width is applied.

use super::theme::StyleRole;
use crate::json::outline::{Outline, Part};
use crate::json::{Document, Kind, Node};
use crate::text::clip;

/// No line needs more characters than a large pane can show.
const LONGEST: usize = 8000;
/// Longer lines of plain text are cut into pieces, so that each can be scrolled to.
const PIECE: usize = 320;

#[derive(Clone, Debug, Default)]
pub struct Styled {
    pub parts: Vec<(StyleRole, String)>,
    /// How far its continuation rows are indented.
    pub hang: usize,
    /// The part that a caret points to from the row below.
    pub caret: Option<usize>,
    /// The part that has its colours reversed.
    pub emphasis: Option<usize>,
}

impl Styled {
    pub fn of(role: StyleRole, text: impl Into<String>) -> Self {
        Self::default().then(role, text)
    }

    pub fn then(mut self, role: StyleRole, text: impl Into<String>) -> Self {
        self.parts.push((role, text.into()));
        self
    }

    pub fn join(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    pub fn hanging(self, hang: usize) -> Self {
        Self { hang, ..self }
    }

    pub fn recoloured(mut self, role: StyleRole) -> Self {
        self.parts.iter_mut().for_each(|part| part.0 = role);
        self
    }

    pub fn plain(&self) -> String {
        self.parts.iter().map(|(_, text)| &**text).collect()
    }

    /// A value on one line.
    pub fn value(mut self, node: Node) -> Self {
        let role = match node.kind() {
            Kind::String => StyleRole::String,
            Kind::Number => StyleRole::Number,
            Kind::Object => return self.then(StyleRole::Text, "{}"),
            Kind::Array => {
                self = self.then(StyleRole::Text, "[");
                for (index, element) in node.elements().enumerate() {
                    self = self.then(StyleRole::Text, if index == 0 { "" } else { ", " }).value(element);
                }
                return self.then(StyleRole::Text, "]");
            }
            _ => StyleRole::Literal,
        };
        self.then(role, scalar(node))
    }

    /// One line of an outline. A folded container is shown closed, with its size.
    pub fn json(outline: &Outline, index: usize, folded: bool) -> Self {
        let line = outline.lines[index];
        let key = outline.key(index);
        let value = outline.value(index);
        let indent = 2 * usize::from(line.depth).min(24);
        let mut styled = Self::of(StyleRole::Text, " ".repeat(indent)).hanging(indent + 2);
        if key.exists() {
            styled = styled.then(StyleRole::Key, scalar(key)).then(StyleRole::Text, ": ");
        }
        let (open, close, noun) = if value.is_object() { ("{", "}", "key") } else { ("[", "]", "item") };
        let (styled, last) = match line.part {
            Part::Whole => (styled.value(value), line),
            Part::Open if folded => {
                let size = format!(" {} ", crate::text::counted(outline.children(index).count(), noun));
                (
                    styled.then(StyleRole::Text, open).then(StyleRole::Dim, size).then(StyleRole::Text, close),
                    outline.lines[line.partner as usize],
                )
            }
            Part::Open => (styled.then(StyleRole::Text, open), line),
            Part::Close => (styled.then(StyleRole::Text, close), line),
        };
        styled.then(StyleRole::Text, if last.comma { "," } else { "" })
    }
}

/// A scalar's JSON, with `\u00e9` shown as the letter that it is.
fn scalar(node: Node) -> String {
    let start = clip(node.raw(), LONGEST);
    if !start.contains("\\u") {
        return start.into_owned();
    }
    let mut text = String::new();
    node.write_compact(&mut text, LONGEST);
    text
}

/// Plain text as lines, and the line with a caret under the byte `fault`.
pub fn text_lines(text: &str, role: StyleRole, fault: Option<usize>) -> (Vec<Styled>, usize) {
    let mut lines = Vec::new();
    let mut at_fault = 0;
    let mut start = 0;
    loop {
        let rest = &text[start..];
        let window = &rest[..rest.floor_char_boundary(PIECE)];
        let (length, skipped) = match window.find('\n') {
            Some(end) => (end, 1),
            None if window.len() == rest.len() => (rest.len(), 0),
            None => (window.rfind(' ').filter(|space| *space > PIECE / 2).map_or(window.len(), |space| space + 1), 0),
        };
        let (piece, next) = (&rest[..length], start + length + skipped);
        let is_last = next == text.len() && skipped == 0;
        lines.push(match fault.filter(|fault| *fault >= start && (*fault < next || is_last)) {
            Some(fault) => {
                at_fault = lines.len();
                let (before, after) = piece.split_at(piece.floor_char_boundary(fault - start));
                let (culprit, after) = after.split_at(after.ceil_char_boundary(1));
                Styled {
                    caret: Some(1),
                    ..Styled::of(role, before)
                        .then(StyleRole::Fault, if culprit.is_empty() { " " } else { culprit })
                        .then(role, after)
                }
            }
            None => Styled::of(role, piece.trim_end_matches('\r')),
        });
        if is_last {
            return (lines, at_fault);
        }
        start = next;
    }
}

/// JSON indented and coloured, or any other text as it is.
pub fn document_lines(text: &str) -> Vec<Styled> {
    const MOST: usize = 50_000;
    match Document::parse_record(text).ok().filter(|document| !document.root().is_string()) {
        Some(document) => {
            let outline = Outline::new(document, true);
            let more = (outline.lines.len() > MOST).then(|| Styled::of(StyleRole::Dim, "… save it to see the rest"));
            (0..outline.lines.len().min(MOST)).map(|line| Styled::json(&outline, line, false)).chain(more).collect()
        }
        None => text_lines(text, StyleRole::Text, None).0,
    }
}
