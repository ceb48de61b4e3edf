//! Seeded property tests: what else is read, and when, never changes a conversation's rows.

use std::collections::VecDeque;

use driftgate::engine::{Tuning, load_text};
use driftgate::json::to_json;
use driftgate::review::record::{Field, RowJson};
use driftgate::store::{RowView, Store};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use crate::conversations::*;
use crate::following::Following;
use crate::support::*;

/// The rows in the order of their conversations and turns, which their arguments end with.
fn sorted_rows(store: &Store) -> Vec<RowView<'_>> {
    let mut rows: Vec<_> = store.rows().collect();
    rows.sort_by_key(|row| row.text().split_once('-').map(|(_, place)| place.to_owned()));
    rows
}

fn statuses(store: &Store) -> Vec<&'static str> {
    sorted_rows(store).iter().map(|row| row.status().word()).collect()
}

/// Every reported field but the ones named.
fn fields_without(store: &Store, left_out: &[&str]) -> Vec<Value> {
    let fields = |row: RowView| {
        let mut fields: Value = serde_json::from_str(&to_json(&RowJson(row, Field::reported()))).unwrap();
        fields.as_object_mut().unwrap().retain(|name, _| !left_out.contains(&name.as_str()));
        fields
    };
    sorted_rows(store).into_iter().map(fields).collect()
}

fn wanted(conversations: &[Conversation]) -> Vec<&'static str> {
    conversations.iter().flat_map(Conversation::statuses).collect()
}

/// Merges lists, and keeps the order inside each.
fn interleave<T>(lists: Vec<Vec<T>>, picks: &[Index]) -> Vec<T> {
    let mut lists: Vec<VecDeque<T>> = lists.into_iter().map(Into::into).collect();
    let next = |pick: &Index| {
        lists.retain(|list| !list.is_empty());
        let count = Some(lists.len()).filter(|count| *count > 0)?;
        lists[pick.index(count)].pop_front()
    };
    picks.iter().cycle().map_while(next).collect()
}

fn picks() -> impl Strategy<Value = Vec<Index>> {
    vec(any::<Index>(), 40)
}

fn each<T>(conversations: &[Conversation], records: impl Fn(&Conversation, usize) -> T) -> Vec<T> {
    conversations.iter().enumerate().map(|(number, conversation)| records(conversation, number)).collect()
}

const REQUEST_APIS: &[Api] = &[Api::Chat, Api::Anthropic, Api::Responses];

#[test]
fn each_wrapper_key_in_the_manual_tells_conversations_apart() {
    let manual = read("docs/logs.md");
    let table = manual.split("| a wrapper's key |").nth(1).unwrap().lines().skip(2).take_while(|line| !line.is_empty());
    for (line, (api, usual_key)) in
        table.zip([(Api::Chat, "exchange"), (Api::Agents, "session_id"), (Api::Mcp, "connection")])
    {
        let pair = ['A', 'B'].map(|letter| Conversation::sending_a(api, letter));
        for key in line.split('`').skip(1).step_by(2) {
            // The last request would show which response was whose, even with no key.
            let length = if api == Api::Chat { 2 } else { pair[0].records(0).len() };
            let records = each(&pair, Conversation::keyed_records);
            let mixed: Vec<_> =
                (0..length).flat_map(|place| records.iter().map(move |own| own[place].clone())).collect();
            let log = lines(&mixed).replace(&format!("{{\"{usual_key}\":"), &format!("{{\"{key}\":"));
            let store = load(log);
            assert_eq!(statuses(&store.read()), ["PASS", "FAIL"], "{key}");
            assert!(api != Api::Agents || store.read().row(0).session_id().unwrap() == "session_0", "{key}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn unrelated_logs_give_the_same_rows_together_as_alone(
        conversations in conversations(ALL_APIS),
        skipped in vec(0..3_usize, 4),
        picks in picks(),
    ) {
        // A log that has lost its start has no schema, and must not borrow one.
        let logs = each(&conversations, |conversation, number| {
            (format!("log_{number}"), lines(&conversation.records(number)[skipped[number]..]))
        });
        let read = |logs: &[&(String, String)]| {
            let logs: Vec<_> = logs.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
            fields_without(&load_text(&logs, given(), Tuning::default()).read(), &[])
        };
        let alone: Vec<_> = logs.iter().flat_map(|log| read(&[log])).collect();
        let shuffled = interleave(logs.iter().map(|log| vec![log]).collect(), &picks);
        prop_assert_eq!(read(&shuffled), alone);
    }

    #[test]
    fn keyed_conversations_give_the_same_rows_interleaved(conversations in conversations(ALL_APIS), picks in picks()) {
        let records = each(&conversations, Conversation::keyed_records);
        let (in_sequence, mixed) = (load(lines(&records.concat())), load(lines(&interleave(records, &picks))));
        prop_assert_eq!(statuses(&in_sequence.read()), wanted(&conversations));
        prop_assert_eq!(fields_without(&mixed.read(), &["line"]), fields_without(&in_sequence.read(), &["line"]));
    }

    #[test]
    fn histories_tell_conversations_apart_when_exchanges_alternate(
        conversations in conversations(REQUEST_APIS),
        picks in picks(),
    ) {
        let exchanges = each(&conversations, |conversation, number| {
            conversation.records(number).chunks(2).map(lines).collect::<Vec<_>>()
        });
        // The last request of each has no response, so it would stay open. It comes at the end.
        let last: String = exchanges.iter().map(|exchanges| exchanges[exchanges.len() - 1].clone()).collect();
        let answered = exchanges.iter().map(|exchanges| exchanges[..exchanges.len() - 1].to_vec()).collect();
        let store = load(interleave(answered, &picks).concat() + &last);
        prop_assert_eq!(statuses(&store.read()), wanted(&conversations));
    }

    #[test]
    fn overlapping_requests_never_give_a_wrong_verdict(conversations in conversations(REQUEST_APIS), picks in picks()) {
        let store = load(lines(&interleave(each(&conversations, Conversation::records), &picks)));
        let (found, wanted) = (statuses(&store.read()), wanted(&conversations));
        prop_assert_eq!(found.len(), wanted.len());
        for (found, wanted) in found.into_iter().zip(wanted) {
            let is_cautious = found == "UNCHECKED" || (found, wanted) == ("FAIL", "BREACH");
            prop_assert!(found == wanted || is_cautious, "{found} for {wanted}");
        }
    }

    #[test]
    fn following_growing_files_ends_where_check_does(
        conversations in conversations(ALL_APIS),
        size in 50..900_usize,
        picks in picks(),
    ) {
        let pieces = each(&conversations, |conversation, number| {
            let log = lines(&conversation.records(number));
            log.as_bytes().chunks(size).map(|piece| (format!("log_{number}"), piece.to_vec())).collect()
        });
        let folder = Folder::new();
        let mut following = Following::start(folder.path(""));
        for (name, piece) in interleave(pieces, &picks) {
            folder.append(&name, piece);
            following.look();
        }
        let mut checked = folder.run("check . --format jsonl").json();
        checked.sort_by_key(|row| row["source"].to_string());
        checked.iter_mut().for_each(|row| row.as_object_mut().unwrap().retain(|name, _| name != "source"));
        prop_assert_eq!(fields_without(&following.store.read(), &["source"]), checked);
        prop_assert_eq!(statuses(&following.store.read()), wanted(&conversations));
    }
}
