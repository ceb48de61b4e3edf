//! The help, made from the keymap.

use super::{Kind, Overlay};
use crate::tui::keymap::KEYMAP;
use crate::tui::pane::Pane;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;

const FILTERS: &[(&str, &str)] = &[
    ("any text", "in the name, arguments, causes, IDs or result"),
    ("gate:fail", "or pass, breach, unchecked, damaged, error"),
    ("tool:NAME", "also server:, session:, model: and file:"),
    ("path:/x", "a failure at or under /x"),
    ("cause:KIND", "also finding:CODE; `any` matches all"),
    ("result:error", "or success, unknown, none: what the host answered"),
    ("since:TIME", "2027-01-02T15:04, 30m, 2h or 7d; also until:"),
    ("-term", "the rows that do not match it"),
    ("Tab, Ctrl-P", "complete a term; recall an earlier filter"),
];

const MARKS: &[(&str, &str)] = &[
    ("✓ ✗", "passed, or failed, its schema"),
    ("▲", "a breach: it failed, and the host ran it anyway"),
    ("?", "unchecked: it has no schema, or the log is unclear"),
    ("■", "a damaged record, or a service's error"),
    ("↳", "a result; in the header, the host's errors"),
    ("◆", "a finding: something else is wrong with the call"),
    ("┌", "another conversation starts"),
    ("card", "the final answer; a schema for it is optional"),
];

pub fn overlay() -> Overlay {
    let entry = |keys: &str, help: &str| {
        Styled::of(StyleRole::Key, format!("  {keys:<20}")).then(StyleRole::Text, help).hanging(22)
    };
    let mut lines = Vec::new();
    for (heading, bindings) in KEYMAP {
        lines.push(Styled::of(StyleRole::Accent, *heading));
        lines.extend(bindings.iter().map(|binding| entry(&binding.keys.join(" "), binding.help)));
    }
    for (heading, entries) in [("Filters", FILTERS), ("Marks", MARKS)] {
        lines.push(Styled::of(StyleRole::Accent, heading));
        lines.extend(entries.iter().map(|(term, help)| entry(term, help)));
    }
    Overlay::new(Kind::Help, "Help", Pane::of_lines(lines))
}
