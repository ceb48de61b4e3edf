//! A row's result and its raw records, with credentials masked.

use std::path::PathBuf;

use super::{Content, Extras};
use crate::engine::Shared;
use crate::review::host::HostAction;
use crate::secrets::{self, Mask, MaskScope};
use crate::source::read_again;
use crate::store::{RecordPlace, RecordRef, RowView, Status};
use crate::text::hash;
use crate::tui::pane::Pane;
use crate::tui::styled::{Styled, document_lines};
use crate::tui::theme::StyleRole;

/// A heading, and its text or why there is none.
type Section = (String, Result<String, &'static str>);

fn content(sections: Vec<Section>, row: &[String], scope: MaskScope) -> Content {
    // A credential that has its name in one of these may stand without it in another.
    let mask = Mask::of(sections.iter().flat_map(|(_, text)| text).chain(row).map(String::as_str));
    let (mut lines, mut copied) = (Vec::new(), String::new());
    for (heading, text) in sections {
        lines.push(Styled::of(StyleRole::Accent, heading));
        match text.as_deref().map(|text| mask.log_text(text, scope)) {
            Ok(text) => {
                lines.extend(document_lines(&text));
                copied.extend([&text, "\n"]);
            }
            Err(why) => lines.push(Styled::of(StyleRole::Dim, *why)),
        }
        lines.push(Styled::default());
    }
    lines.pop();
    let summary = if secrets::is_on() { "credentials are masked" } else { "credentials are not masked" };
    (Pane::of_lines(lines), Extras { summary: summary.into(), text: Some(copied), ..Extras::default() })
}

fn own_texts(row: RowView) -> Vec<String> {
    [row.text()].into_iter().chain(row.repair()).map(String::from).collect()
}

pub(super) fn result(index: usize, store: &Shared) -> Content {
    let store = store.read();
    let row = store.row(index);
    let heading = HostAction::of(row)
        .map_or("The host's result".into(), |action| format!("The host's result: {}", action.word()));
    let mut sections =
        vec![(heading, row.reply().map(|reply| reply.text.into_owned()).ok_or("The log has none for this row."))];
    sections.extend(row.structured_output().map(|text| ("Its structured value".into(), Ok(text.into_owned()))));
    let own = own_texts(row);
    drop(store);
    content(sections, &own, MaskScope::Data)
}

enum RecordLocation {
    File { path: PathBuf, offset: u64, length: u32, hash: u32 },
    Known(Result<String, &'static str>),
}

pub(super) fn raw(index: usize, store: &Shared) -> Content {
    let store = store.read();
    let row = store.row(index);
    let result = row.reply().map(|reply| reply.record).filter(|record| record.place != row.record().place);
    let locate = |(what, record): (&str, RecordRef)| {
        let source = &store.sources[record.source];
        let location = match (record.place.map(|place| store.sources.place(place)), source.path.clone()) {
            _ if row.status() == Status::Damaged => RecordLocation::Known(Err(
                "A damaged record is not shown, since its credentials cannot be found and masked.",
            )),
            (Some(RecordPlace::InFile { offset, length, hash }), Some(path)) => {
                RecordLocation::File { path, offset, length, hash }
            }
            (Some(RecordPlace::Spooled(text)), _) => RecordLocation::Known(Ok(store.spool.get(text).into_owned())),
            _ => RecordLocation::Known(Err("This row has no record of its own.")),
        };
        (format!("{what} · {}:{}", source.name, record.line), location)
    };
    let records: Vec<_> = [("First seen", row.record())]
        .into_iter()
        .chain(result.map(|record| ("Its result", record)))
        .map(locate)
        .collect();
    let own = own_texts(row);
    drop(store);

    let read = |(heading, location)| match location {
        RecordLocation::Known(text) => (heading, text),
        RecordLocation::File { path, offset, length, hash: wanted } => {
            let bytes =
                read_again(&path, offset, length as usize).ok().filter(|bytes| hash(&bytes[..]) as u32 == wanted);
            (
                heading,
                bytes
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .ok_or("The record is gone: the log has changed since it was read. The row itself is whole."),
            )
        }
    };
    content(records.into_iter().map(read).collect(), &own, MaskScope::Record)
}
