//! Fits styled text to a width. All log text passes through here, and so is made safe to show.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::text::visible;
use crate::tui::styled::Styled;
use crate::tui::theme::{StyleRole, Theme};

#[derive(Clone, Copy)]
struct Cell {
    character: char,
    /// The first character of a grapheme has all of its width, and the others have none.
    width: usize,
    role: StyleRole,
    has_caret: bool,
    has_emphasis: bool,
}

impl Cell {
    fn width(&self) -> usize {
        self.width
    }
}

fn cells(styled: &Styled, limit: usize, needle: &str) -> Vec<Cell> {
    let mut cells = Vec::new();
    for (part, (role, text)) in styled.parts.iter().enumerate() {
        let room = limit.saturating_sub(cells.len());
        for grapheme in visible(&text[..text.floor_char_boundary(4 * room)]).graphemes(true).take(room) {
            let widths = [grapheme.width()].into_iter().chain(std::iter::repeat(0));
            let cell = |(character, width)| Cell {
                character,
                width,
                role: *role,
                has_caret: styled.caret == Some(part),
                has_emphasis: styled.emphasis == Some(part),
            };
            cells.extend(grapheme.chars().zip(widths).map(cell));
        }
    }
    let length = needle.chars().count();
    for start in (0..(cells.len() + 1).saturating_sub(length)).filter(|_| length > 0) {
        if cells[start..]
            .iter()
            .zip(needle.chars())
            .all(|(cell, wanted)| cell.character.to_lowercase().eq(wanted.to_lowercase()))
        {
            cells[start..start + length].iter_mut().for_each(|cell| cell.role = StyleRole::Found);
        }
    }
    cells
}

/// At most `most` rows of at most `width` columns, with each `needle` highlighted.
pub fn wrap(styled: &Styled, width: usize, most: usize, needle: &str, theme: &Theme) -> Vec<Line<'static>> {
    let cells = cells(styled, 2 * width * most + 8, needle);
    let mut rows = Vec::new();
    let mut rest = &cells[..];
    let mut count = 0;
    loop {
        let indent = if count == 0 { 0 } else { styled.hang.min(width / 2) };
        let fitting = |room: usize| {
            let mut used = 0;
            rest.iter().take_while(|cell| (used += cell.width(), used <= room).1).count()
        };
        count += 1;
        let room = width.saturating_sub(indent);
        let (length, is_cut) = match fitting(room) {
            all if all == rest.len() => (all, false),
            _ if count >= most => (fitting(room.saturating_sub(1)), true),
            some => (
                rest[..=some]
                    .iter()
                    .rposition(|cell| cell.character == ' ')
                    .filter(|space| *space > some / 2)
                    .map_or(some.max(1), |space| space + 1),
                false,
            ),
        };
        let row;
        (row, rest) = rest.split_at(length);
        let spans = row.chunk_by(|a, b| (a.role, a.has_emphasis) == (b.role, b.has_emphasis)).map(|run| {
            let style = style(theme, run[0].role);
            let style = if run[0].has_emphasis { style.reversed() } else { style };
            Span::styled(run.iter().map(|cell| cell.character).collect::<String>(), style)
        });
        let ellipsis = is_cut.then(|| Span::styled("…", theme.style(StyleRole::Dim)));
        rows.push([Span::raw(" ".repeat(indent))].into_iter().chain(spans).chain(ellipsis).collect());
        if let Some(at) = row.iter().position(|cell| cell.has_caret) {
            let column = indent + row[..at].iter().map(Cell::width).sum::<usize>();
            rows.push(Line::from_iter([
                Span::raw(" ".repeat(column)),
                Span::styled("^", theme.style(StyleRole::Fail)),
            ]));
        }
        // A comma is not worth a row of its own.
        if matches!(rest, [] | [Cell { character: ',', role: StyleRole::Text | StyleRole::Fail, .. }]) || is_cut {
            return rows;
        }
    }
}

/// Plain text takes the colours under it, so that a highlight shows through.
fn style(theme: &Theme, role: StyleRole) -> Style {
    if role == StyleRole::Text { Style::new() } else { theme.style(role) }
}

/// `text` in exactly `width` columns.
pub fn fit(text: &str, width: usize) -> String {
    let shown = visible(&text[..text.floor_char_boundary(32 * width + 8)]);
    let ellipsis = if shown.width() > width && width > 0 { "…" } else { "" };
    let (kept, used) = shown.unicode_truncate(width - ellipsis.width());
    format!("{kept}{ellipsis}{}", " ".repeat(width - used - ellipsis.width()))
}

/// Like [`fit`], but a long text keeps its end, which tells apart names with a common start.
pub fn fit_end(text: &str, width: usize) -> String {
    let (end, _) = text.unicode_truncate_start(width.saturating_sub(1));
    if text.width() <= width { fit(text, width) } else { fit(&format!("…{end}"), width) }
}

/// The text with each run of spaces and line breaks as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
