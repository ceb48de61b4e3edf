//! What the Calls view says when it has no rows.

use crate::text::counted;
use crate::tui::jobs::Slot;
use crate::tui::styled::Styled;
use crate::tui::theme::StyleRole;
use crate::tui::views::Context;

pub(super) fn explanation(Context { store, filter, feed, jobs, .. }: Context) -> Vec<Styled> {
    let say = |role, text: &str| Styled::of(role, text);
    let known: u64 = store.sources.iter().map(|source| source.counts.known).sum();
    let names = feed.names.join(", ");
    let heading = match () {
        _ if jobs.is_running(Slot::Filter) || (feed.loading.is_some() && filter.parsed.is_empty()) => {
            return Vec::new();
        }
        _ if !filter.parsed.is_empty() => {
            return vec![
                say(StyleRole::Title, "No row matches the filter."),
                say(StyleRole::Dim, "Esc clears it, and / changes it."),
            ];
        }
        _ if let Some(advice) = store.advice_on_spans() => {
            return vec![say(StyleRole::Title, "No calls or answers yet."), say(StyleRole::Warning, &advice)];
        }
        _ if known > 0 => {
            let waiting = if feed.is_open { " They will show here as they come." } else { "" };
            return vec![
                say(StyleRole::Title, "No calls or answers yet."),
                say(
                    StyleRole::Dim,
                    &format!("{names} has {} of other kinds.{waiting}", counted(known as usize, "record")),
                ),
            ];
        }
        _ if !feed.is_open => format!("{names} ended, and was empty."),
        _ if store.sources.iter().any(|source| source.counts.unknown + source.counts.text_lines > 0) => {
            format!("Waiting for {names}, which has no known record yet.")
        }
        _ => format!("Waiting for {names}, which is empty or does not exist yet."),
    };
    let file = feed.names.first().filter(|name| name.contains('.')).map_or("agent.jsonl", |name| name);
    vec![
        say(StyleRole::Title, &heading),
        Styled::default(),
        say(StyleRole::Text, "To record an application, run this in another terminal:"),
        Styled::default(),
        say(StyleRole::String, &format!("    driftgate record -o {} -- YOUR_COMMAND", shell_words::quote(file))),
        Styled::default(),
        say(StyleRole::Dim, "For an MCP server, add --mcp. To look around first, run driftgate --demo."),
    ]
}
