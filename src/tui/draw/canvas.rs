//! The borders, titles and scrolling lists that every part of the screen is drawn with.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::symbols::merge::MergeStrategy;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

use super::wrap::wrap;
use crate::tui::app::Target;
use crate::tui::pane::Cursor;
use crate::tui::styled::Styled;
use crate::tui::theme::{StyleRole, Theme};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub targets: Vec<(Rect, Target)>,
    pub thumbs: Vec<Rect>,
}

/// One item of a scrolling list, as rows of the screen.
pub struct Item {
    pub rows: Vec<Line<'static>>,
    /// A style for the whole width.
    pub highlight: Option<StyleRole>,
}

impl Canvas<'_> {
    pub fn line(&self, styled: &Styled, width: u16) -> Line<'static> {
        wrap(styled, width.into(), 1, "", self.theme).swap_remove(0)
    }

    /// Draws one row of text at the top of `area`, and returns its width.
    pub fn text(&mut self, area: Rect, styled: &Styled) -> u16 {
        let line = self.line(styled, area.width);
        let width = line.width() as u16;
        line.render(Rect { width: width.min(area.width), ..area }, self.buffer);
        width
    }

    pub fn text_right(&mut self, area: Rect, styled: &Styled) -> u16 {
        let width = (self.line(styled, area.width).width() as u16).min(area.width);
        self.text(Rect { x: area.right() - width, width, ..area }, styled)
    }

    pub fn lines(&mut self, area: Rect, lines: &[Line]) {
        area.rows().zip(lines).for_each(|(row, line)| line.render(row, self.buffer));
    }

    /// Wrapped text, from the top of `area`.
    pub fn paragraphs(&mut self, area: Rect, paragraphs: &[Styled]) {
        let lines: Vec<Line> = paragraphs
            .iter()
            .flat_map(|styled| wrap(styled, area.width.into(), area.height.into(), "", self.theme))
            .collect();
        self.lines(area, &lines);
    }

    /// A style that replaces what is there, where a style alone would add to it.
    fn afresh(&self, role: StyleRole) -> Style {
        Style::reset().patch(self.theme.style(StyleRole::Text)).patch(self.theme.style(role))
    }

    pub fn clear(&mut self, area: Rect) {
        ratatui::widgets::Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.afresh(StyleRole::Text));
    }

    /// Draws a border that joins its neighbours', and returns what is inside.
    pub fn frame(&mut self, area: Rect, has_focus: bool, target: Target) -> Rect {
        let style = self.afresh(if has_focus { StyleRole::Focus } else { StyleRole::Border });
        Block::bordered()
            .border_type(BorderType::Rounded)
            .merge_borders(MergeStrategy::Fuzzy)
            .border_style(style)
            .render(area, self.buffer);
        self.targets.push((area, target));
        area.inner(Margin::new(1, 1))
    }

    /// Writes on a border, which has a style of its own.
    fn label(&mut self, edge: Rect, styled: &Styled, at_right: bool) -> u16 {
        let width = (self.line(styled, edge.width).width() as u16).min(edge.width);
        let area = Rect { x: if at_right { edge.right() - width } else { edge.x }, width, ..edge }
            .intersection(self.buffer.area);
        self.buffer.set_style(area, self.afresh(StyleRole::Text));
        self.text(area, styled)
    }

    pub fn title(&mut self, area: Rect, (name, note): &(String, String), counter: &str, has_focus: bool) {
        let note = if note.is_empty() { String::new() } else { format!("{note} ") };
        self.styled_title(
            area,
            &Styled::of(if has_focus { StyleRole::Accent } else { StyleRole::Title }, format!(" {name} "))
                .then(StyleRole::Dim, note),
            counter,
        );
    }

    pub fn styled_title(&mut self, area: Rect, title: &Styled, counter: &str) {
        let mut edge = Rect { height: area.height.min(1), ..area }.inner(Margin::new(1, 0));
        if !counter.is_empty() && usize::from(edge.width) > counter.len() + 12 {
            edge.width -= self.label(edge, &Styled::of(StyleRole::Dim, format!(" {counter} ")), true) + 1;
        }
        self.label(edge, title, false);
    }

    /// Writes on the bottom border.
    pub fn caption(&mut self, area: Rect, styled: &Styled) {
        if area.height > 1 {
            self.label(Rect { y: area.bottom() - 1, height: 1, ..area }.inner(Margin::new(1, 0)), styled, false);
        }
    }

    /// Draws a table's heading, and returns what is left for its rows.
    pub fn heading(&mut self, area: Rect, styled: Styled) -> Rect {
        if area.height < 2 {
            return area;
        }
        self.text(Rect { height: 1, ..area }, &Styled::of(StyleRole::Text, "  ").join(styled));
        Rect { y: area.y + 1, height: area.height - 1, ..area }
    }

    /// Restyles an area, apart from what has a background of its own, such as a breach's badge.
    pub fn highlight(&mut self, area: Rect, role: StyleRole) {
        let (plain, style) = (self.afresh(StyleRole::Text).bg, self.theme.style(role).remove_modifier(Modifier::DIM));
        for position in area.positions() {
            if let Some(cell) = self.buffer.cell_mut(position).filter(|cell| Some(cell.bg) == plain) {
                cell.set_style(style);
            }
        }
    }

    /// Draws the items around the cursor, scrolling as little as will show it.
    pub fn scrolling(
        &mut self,
        area: Rect,
        cursor: &mut Cursor,
        length: usize,
        target: impl Fn(usize) -> Target,
        item: impl Fn(usize) -> Item,
    ) {
        let height = usize::from(area.height);
        if length == 0 || area.is_empty() {
            return;
        }
        let mut made = hashbrown::HashMap::new();
        // The first item from which all up to `last` fit in so many rows.
        let mut reaching = |last: usize, rows: usize| {
            let mut used = 0;
            let mut fits =
                |index: &usize| (used += made.entry(*index).or_insert_with(|| item(*index)).rows.len(), used <= rows).1;
            (0..=last).rev().take_while(&mut fits).last().unwrap_or(last)
        };
        cursor.at = cursor.at.min(length - 1);
        let margin = (height / 3).min(3);
        let is_in_view =
            cursor.top + margin <= cursor.at && reaching((cursor.at + margin).min(length - 1), height) <= cursor.top;
        if std::mem::take(&mut cursor.wants_centre) && !is_in_view {
            cursor.top = reaching(cursor.at, height / 2 + 1);
        }
        cursor.top = cursor.top.clamp(reaching(cursor.at, height), cursor.at);
        if cursor.top + height >= length {
            cursor.top = cursor.top.min(reaching(length - 1, height));
        }

        let mut rows = area.rows().peekable();
        cursor.page = 0;
        for index in (cursor.top..length).take(height) {
            if rows.peek().is_none() {
                break;
            }
            let Item { rows: lines, highlight } = made.remove(&index).unwrap_or_else(|| item(index));
            for (line, row) in lines.into_iter().zip(&mut rows) {
                line.render(row, self.buffer);
                highlight.into_iter().for_each(|role| self.highlight(row, role));
                self.targets.push((row, target(index)));
            }
            cursor.page += 1;
        }
        self.scrollbar(area, cursor, length);
    }

    /// A thumb on the right border, where not all is shown.
    fn scrollbar(&mut self, area: Rect, cursor: &Cursor, length: usize) {
        let height = usize::from(area.height);
        if cursor.page < length && height > 1 {
            let size = (height * cursor.page / length).max(1);
            let start = ((height - size) * cursor.top).div_ceil(length - cursor.page).min(height - size);
            self.thumbs.push(Rect { x: area.right(), y: area.y + start as u16, width: 1, height: size as u16 });
        }
    }

    /// Draws the scrollbars. It comes after all borders, since neighbours share them.
    pub fn draw_thumbs(&mut self) {
        for position in std::mem::take(&mut self.thumbs).into_iter().flat_map(Rect::positions) {
            if let Some(cell) = self.buffer.cell_mut(position) {
                cell.set_symbol("┃");
            }
        }
    }
}

/// The highlight of the item under a cursor.
pub fn selection(is_chosen: bool, has_focus: bool) -> Option<StyleRole> {
    is_chosen.then_some(if has_focus { StyleRole::Selection } else { StyleRole::SelectionIdle })
}

/// One row of a table, with the cursor's mark before it.
pub fn table_row(styled: Styled, width: u16, is_chosen: bool, has_focus: bool, theme: &Theme) -> Item {
    let marked = Styled::of(StyleRole::Accent, if is_chosen { "▶ " } else { "  " }).join(styled);
    Item { rows: wrap(&marked, width.into(), 1, "", theme), highlight: selection(is_chosen, has_focus) }
}
