//! The menu of what can be copied or saved.

use super::{Kind, Overlay};
use crate::json::to_json;
use crate::report::repro::Repro;
use crate::review::record::{Field, RowJson};
use crate::review::retry::{error_text, refusal};
use crate::secrets::MaskScope;
use crate::store::RowView;
use crate::tui::pane::Pane;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

#[derive(Clone, Debug)]
pub struct CopyItem {
    pub name: &'static str,
    pub text: String,
}

/// `message` is the timeline's text under the cursor, and `path` is that of the value under it.
pub fn menu(row: RowView, message: Option<String>, path: Option<String>, saves: bool) -> Overlay {
    let fields = [Field::CallId, Field::Check, Field::Schema, Field::Execute, Field::Pass, Field::Fail];
    let items = [
        ("message", message),
        (if row.is_card() { "card" } else { "arguments" }, Some(row.text().into_owned())),
        ("path", path.filter(|path| !path.is_empty())),
        ("gate record", Some(to_json(&RowJson(row, fields.into_iter())))),
        ("tool_result", refusal(row).filter(|_| row.status().is_failed()).map(|result| result.to_string())),
        ("error text", error_text(row)),
        ("repair", row.repair().map(String::from)),
    ];
    let mask = row.mask();
    let mut items: Vec<CopyItem> = items
        .into_iter()
        .filter_map(|(name, text)| Some(CopyItem { name, text: mask.log_text(&text?, MaskScope::Data).into_owned() }))
        .collect();
    let masked_items = items.len();
    // These have stand-ins, which a mask would spoil.
    if let Some(Repro { log, bug_report, .. }) = row.status().is_failed().then(|| Repro::of(row, false)) {
        items.extend([CopyItem { name: "small log", text: log }, CopyItem { name: "bug report", text: bug_report }]);
    }
    let line = |(index, item): (usize, &CopyItem)| {
        Styled::of(StyleRole::Accent, format!("{} ", index + 1))
            .then(StyleRole::Title, item.name)
            .then(StyleRole::Dim, if index < masked_items { "" } else { ", with fake secrets" })
    };
    let pane = Pane::of_lines(items.iter().enumerate().map(line).collect());
    Overlay::new(Kind::Copy(items, saves), if saves { "Save to a new file" } else { "Copy" }, pane)
}
