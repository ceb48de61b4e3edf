//! What helps in typing a filter: completion from the log, and the earlier filters.

use crate::review::filter::{self, term};
use crate::store::Store;

/// More names than this are not worth going through with a key.
const MAX_CHOICES: usize = 200;

#[derive(Default)]
pub struct FilterPrompt {
    history: Vec<String>,
    /// How far back in the history the text is. At 0 it is the one that was typed, which `draft` keeps.
    recalled: usize,
    draft: String,
    /// While Tab goes through them: the text before the last term, the terms, and which is in use.
    choices: Option<(String, Vec<String>, usize)>,
}

impl FilterPrompt {
    /// The user changed the text, so completion and recall start from that.
    pub fn reset(&mut self) {
        self.choices = None;
        self.recalled = 0;
    }

    pub fn remember(&mut self, text: &str) {
        self.history.retain(|earlier| earlier != text.trim());
        self.history.extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }

    /// The filter before or after `text` in the history.
    pub fn recall(&mut self, text: &str, is_earlier: bool) -> String {
        if self.recalled == 0 {
            self.draft = text.into();
        }
        self.choices = None;
        self.recalled =
            if is_earlier { (self.recalled + 1).min(self.history.len()) } else { self.recalled.saturating_sub(1) };
        self.history.get(self.history.len() - self.recalled).unwrap_or(&self.draft).clone()
    }

    /// `text` with its last term completed. Each further call gives the next choice.
    pub fn complete(&mut self, text: &str, forward: bool, store: &Store) -> String {
        match &mut self.choices {
            Some((_, terms, place)) => *place = (*place + if forward { 1 } else { terms.len() - 1 }) % terms.len(),
            None => {
                let last = text.rsplit(' ').next().unwrap_or_default().trim_start_matches('-');
                let start = text[..text.len() - last.len()].to_owned();
                self.choices = Some((start, completions(last, store), 0)).filter(|(_, terms, _)| !terms.is_empty());
            }
        }
        let completed =
            self.choices.as_ref().map_or(text.into(), |(start, terms, place)| format!("{start}{}", terms[*place]));
        // After the only choice of a key, the next Tab goes on to its values.
        self.choices.take_if(|(_, terms, _)| terms.len() == 1);
        completed
    }

    /// The terms that Tab is going through, and which is in use.
    pub fn choices(&self) -> Option<(&[String], usize)> {
        self.choices.as_ref().map(|(_, terms, place)| (&terms[..], *place))
    }
}

fn completions(typed: &str, store: &Store) -> Vec<String> {
    let Some((key, start)) = typed.split_once(':') else {
        return filter::KEYS.iter().filter(|key| key.starts_with(typed)).map(|key| format!("{key}:")).collect();
    };
    let mut values: Vec<String> = match key {
        "tool" => store.tools.iter().map(|tool| tool.name.clone()).collect(),
        "server" => store.tools.iter().filter_map(|tool| Some(tool.server()?.into())).collect(),
        "model" => store.conversations.model_names().map(String::from).collect(),
        "file" => store.sources.iter().map(|source| source.file_name().into()).collect(),
        "session" => {
            let ids = store.conversations.iter().map(|session| session.session_id).filter(|id| !id.is_empty());
            ids.take(10 * MAX_CHOICES).map(|id| store.spool.get(id).into()).collect()
        }
        _ => filter::words_of(key).into_iter().map(String::from).collect(),
    };
    values.retain(|value| value.starts_with(start.trim_start_matches('"')));
    values.sort_unstable();
    values.dedup();
    values.iter().take(MAX_CHOICES).map(|value| term(key, value)).collect()
}
