//! Plain tables for a terminal.

use std::io;

use comfy_table::{CellAlignment, Table, presets};

use super::{Out, Paint};
use crate::text::visible;

/// The first of the `lines` is the heading. Columns of numbers are aligned on the right.
pub(super) fn write(
    lines: Vec<Vec<String>>,
    is_number: impl Fn(usize) -> bool,
    out: Out,
    paint: Paint,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(lines.iter().map(|line| line.iter().map(|cell| visible(cell).into_owned()).collect::<Vec<_>>()));
    for (place, column) in table.column_iter_mut().enumerate() {
        let alignment = if is_number(place) { CellAlignment::Right } else { CellAlignment::Left };
        column.set_padding((0, 2)).set_cell_alignment(alignment);
    }
    table.lines().enumerate().try_for_each(|(index, line)| {
        writeln!(out, "{}", if index == 0 { paint.bold(line.trim_end()) } else { paint.plain(line.trim_end()) })
    })
}
