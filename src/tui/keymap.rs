//! The one table of keys. The hint bar, the help and the manual's check all read it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::views::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Lines(isize),
    Pages(isize),
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    NextFailure(bool),
    NextNotice,
    NextHostError,
    NextPane(bool),
    Zoom,
    Fold,
    Open,
    Back,
    Find,
    Diff,
    Mark,
    Query,
    Show(View),
    SplitBy,
    Sort,
    ScrollSides(isize),
    Tighten,
    Timeline,
    Result,
    Raw,
    Copy,
    Save,
    Edit,
    Flipped,
    Pause,
    Suspend,
    Help,
    Quit,
}

pub struct Binding {
    pub keys: &'static [&'static str],
    pub action: Action,
    pub help: &'static str,
}

const fn bind(keys: &'static [&'static str], action: Action, help: &'static str) -> Binding {
    Binding { keys, action, help }
}

pub const KEYMAP: &[(&str, &[Binding])] = &[
    (
        "Move",
        &[
            bind(&["j", "Down"], Action::Move(Motion::Lines(1)), "down"),
            bind(&["k", "Up"], Action::Move(Motion::Lines(-1)), "up"),
            bind(&["PageDown", "Ctrl-D"], Action::Move(Motion::Pages(1)), "a page down"),
            bind(&["PageUp", "Ctrl-U"], Action::Move(Motion::Pages(-1)), "a page up"),
            bind(&["g", "Home"], Action::Move(Motion::First), "to the top"),
            bind(&["G", "End"], Action::Move(Motion::Last), "to the end, and stay with new rows"),
            bind(&["n"], Action::NextFailure(true), "next failed row, or next match of a search"),
            bind(&["N"], Action::NextFailure(false), "previous failed row, or previous match"),
            bind(&["!"], Action::NextNotice, "next damaged record, failed turn or error"),
            bind(&["E"], Action::NextHostError, "next call that did not fail, and got an error"),
        ],
    ),
    (
        "Panes",
        &[
            bind(&["Tab", "l", "Right"], Action::NextPane(true), "next pane"),
            bind(&["Shift-Tab", "h", "Left"], Action::NextPane(false), "previous pane"),
            bind(&["z"], Action::Zoom, "zoom the pane"),
            bind(&["Space"], Action::Fold, "fold or unfold"),
            bind(&["Enter"], Action::Open, "open: a group's calls, a timeline, a row's failures, a long text"),
            bind(&["Esc"], Action::Back, "back: close, unzoom, or clear the search or filter"),
            bind(&["/"], Action::Find, "filter the rows; in a pane, search"),
        ],
    ),
    (
        "Review",
        &[
            bind(&["1"], Action::Show(View::Calls), "Calls"),
            bind(&["2"], Action::Show(View::Drift), "Drift: failures by tool, cause and path"),
            bind(&["3"], Action::Show(View::Schemas), "Schemas: versions, pass rates and lint findings"),
            bind(&["4"], Action::Show(View::Conversations), "Conversations: what was asked, and how it went"),
            bind(&["b"], Action::SplitBy, "split drift by model, day, schema or file"),
            bind(&["<"], Action::ScrollSides(-1), "in a split, scroll to earlier columns"),
            bind(&[">"], Action::ScrollSides(1), "in a split, scroll to later columns"),
            bind(&["S"], Action::Sort, "sort drift by the next column"),
            bind(&["t"], Action::Tighten, "propose a tighter schema from the calls; s saves it"),
            bind(&["d"], Action::Diff, "diff; again for the next thing to compare with"),
            bind(&["m"], Action::Mark, "mark the row, to diff others with it"),
            bind(&["$"], Action::Query, "JSONPath on this row; Tab for all rows"),
            bind(&["c"], Action::Timeline, "the row's conversation, as a timeline"),
            bind(&["o"], Action::Result, "the host's result, in full"),
            bind(&["r"], Action::Raw, "the raw records"),
        ],
    ),
    (
        "Act",
        &[
            bind(&["y"], Action::Copy, "copy: arguments, path, gate record, small log or more"),
            bind(&["s"], Action::Save, "save the same to a new file"),
            bind(&["e"], Action::Edit, "edit the schema in $EDITOR; saving validates again"),
            bind(&["F"], Action::Flipped, "rows whose verdict the last save changed"),
            bind(&["f"], Action::Pause, "pause or resume following"),
            bind(&["?"], Action::Help, "help"),
            bind(&["Ctrl-Z"], Action::Suspend, "suspend; fg in the shell resumes"),
            bind(&["q", "Ctrl-C"], Action::Quit, "quit; q first closes what is open"),
        ],
    ),
];

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    KEYMAP.iter().flat_map(|(_, bindings)| *bindings)
}

/// A key's name as the table writes it.
pub fn name_of(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("Ctrl-{}", letter.to_ascii_uppercase())
        }
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(letter) => letter.into(),
        KeyCode::BackTab => "Shift-Tab".into(),
        other => format!("{other:?}"),
    }
}

pub fn action_of(key: KeyEvent) -> Option<Action> {
    let name = name_of(key);
    bindings().find(|binding| binding.keys.contains(&&*name)).map(|binding| binding.action)
}

/// The first key that does this.
pub fn key_for(action: Action) -> &'static str {
    bindings().find(|binding| binding.action == action).map_or("", |binding| binding.keys[0])
}
