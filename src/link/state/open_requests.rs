//! The requests in one log that are waiting for their responses.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::RequestId;
use crate::formats::event::{Api, ExchangeKey};
use crate::store::Time;

/// A request is given up on after this many later requests, or this many milliseconds. From then on only a key finds
/// it, so a limit that is too short pairs a slow response with another request.
const TIMEOUT_IN_REQUESTS: u64 = 1000;
const TIMEOUT_MS: i64 = 10 * 60 * 1000;

/// After this many more requests, a repeated one is taken to have been a retry for good.
const REQUESTS_AFTER_REPEAT: usize = 64;

struct OpenRequest {
    id: RequestId,
    api: Api,
    key: Option<ExchangeKey>,
    fingerprint: u64,
    time: Option<Time>,
    /// Its place among the log's requests.
    number: u64,
}

/// The open requests that a response could answer.
#[derive(Debug, PartialEq, Eq)]
pub enum OpenMatch {
    None,
    /// It is the only one with the response's key.
    Keyed(RequestId),
    Only(RequestId),
    Several(Vec<RequestId>),
    /// There are more responses than requests, so what was taken for a retry was sent beside the first. This response,
    /// and those that these requests got, could each answer any of them.
    SinceRepeat(Vec<RequestId>),
}

#[derive(Default)]
pub struct OpenRequests {
    /// Oldest first.
    requests: VecDeque<OpenRequest>,
    opened: u64,
    /// How many responses have come that could not close a request, since several were open.
    unplaced_responses: usize,
    /// Whether a key has ever led from a response to a request. If not, each side may have IDs of its own.
    do_keys_match: bool,
    /// The requests that were closed before a response with their key came.
    closed_by_key: HashMap<ExchangeKey, RequestId>,
    /// How many requests were lately taken for retries, and the requests from the first of those on.
    repeats: usize,
    since_repeat: Vec<RequestId>,
}

impl OpenRequests {
    pub fn open(&mut self, id: RequestId, api: Api, key: Option<ExchangeKey>, fingerprint: u64, time: Option<Time>) {
        self.opened += 1;
        self.expire(time);
        // A retry takes the place of the request that it repeats.
        if let Some(repeated) = self.requests.iter().position(|open| open.fingerprint == fingerprint && open.key == key)
        {
            self.remove(repeated);
            self.repeats += 1;
        }
        if self.since_repeat.len() >= REQUESTS_AFTER_REPEAT {
            self.repeats = 0;
            self.since_repeat.clear();
        }
        self.since_repeat.extend((self.repeats > 0).then_some(id));
        self.requests.push_back(OpenRequest { id, api, key, fingerprint, time, number: self.opened });
    }

    pub fn close(&mut self, id: RequestId) {
        if let Ok(place) = self.requests.binary_search_by_key(&id, |open| open.id) {
            self.remove(place);
        }
    }

    /// One of the unplaced responses may have been this request's. Assuming so keeps the others open longer, which is safe.
    fn remove(&mut self, place: usize) {
        self.closed_by_key.extend(self.requests.remove(place).and_then(|open| Some((open.key?, open.id))));
        self.unplaced_responses = self.unplaced_responses.saturating_sub(1);
    }

    fn expire(&mut self, now: Option<Time>) {
        let (opened, is_old) = (self.opened, |then: Time| now.is_some_and(|now| now.get() - then.get() > TIMEOUT_MS));
        while self
            .requests
            .front()
            .is_some_and(|open| opened - open.number >= TIMEOUT_IN_REQUESTS || open.time.is_some_and(is_old))
        {
            self.remove(0);
        }
    }

    /// The open requests from `first` on.
    pub fn since(&self, first: RequestId) -> impl Iterator<Item = RequestId> {
        self.requests.iter().rev().map(|open| open.id).take_while(move |id| *id >= first)
    }

    /// Says which requests a response could answer, and closes those that are now answered. An error has no `api`.
    pub fn match_response(&mut self, api: Option<Api>, key: Option<ExchangeKey>, time: Option<Time>) -> OpenMatch {
        self.expire(time);
        let has_own_key = key.is_some() && self.requests.iter().any(|open| open.key == key);
        let closed = key.and_then(|key| self.closed_by_key.remove(&key)).filter(|_| !has_own_key);
        self.do_keys_match |= has_own_key || closed.is_some();
        if let Some(closed) = closed {
            return OpenMatch::Keyed(closed);
        }
        let could_be_its = |open: &&OpenRequest| match key {
            Some(ExchangeKey::Exact(_)) => open.key == key,
            _ if api.is_some_and(|api| api != open.api) => false,
            Some(_) if has_own_key => open.key == key,
            Some(_) if self.do_keys_match => open.key.is_none(),
            _ => true,
        };
        let ids: Vec<RequestId> = self.requests.iter().filter(could_be_its).map(|open| open.id).collect();
        let found = match ids[..] {
            [] if self.repeats > 0 && key.is_none() && api.is_some() => {
                self.repeats -= 1;
                return OpenMatch::SinceRepeat(self.since_repeat.clone());
            }
            [] => return OpenMatch::None,
            [only] => {
                let own_key = self.requests.iter().find(|open| open.id == only).and_then(|open| open.key);
                self.closed_by_key.extend(own_key.filter(|_| !has_own_key && key.is_some()).map(|key| (key, only)));
                self.requests.retain(|open| open.id != only);
                if has_own_key { OpenMatch::Keyed(only) } else { OpenMatch::Only(only) }
            }
            _ => {
                self.unplaced_responses += 1;
                OpenMatch::Several(ids)
            }
        };
        if self.unplaced_responses >= self.requests.len() {
            self.closed_by_key.extend(self.requests.drain(..).filter_map(|open| Some((open.key?, open.id))));
            self.unplaced_responses = 0;
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::Id;

    fn id(number: usize) -> RequestId {
        RequestId::new(number)
    }

    fn with_open(count: usize) -> OpenRequests {
        let mut open = OpenRequests::default();
        (0..count).for_each(|number| open.open(id(number), Api::default(), None, number as u64, Time::new(1)));
        open
    }

    #[test]
    fn overlapping_requests_close_once_each_has_had_a_response() {
        let mut open = with_open(2);
        let both = OpenMatch::Several(vec![id(0), id(1)]);
        assert_eq!(open.match_response(None, None, None), both);
        assert_eq!(open.match_response(None, None, None), both);
        assert_eq!(open.match_response(None, None, None), OpenMatch::None);
    }

    #[test]
    fn a_request_closes_when_it_is_repeated_extended_or_old() {
        let mut open = with_open(2);
        open.open(id(2), Api::default(), None, 0, None);
        open.close(id(1));
        assert_eq!(open.match_response(None, None, None), OpenMatch::Only(id(2)));
        assert_eq!(with_open(1).match_response(None, None, Time::new(600_001)), OpenMatch::Only(id(0)));
        assert_eq!(with_open(1).match_response(None, None, Time::new(600_002)), OpenMatch::None);
        assert_eq!(with_open(1001).since(id(0)).last(), Some(id(1)));
    }

    #[test]
    fn a_key_finds_a_request_that_was_given_up_on() {
        let (mut open, key) = (OpenRequests::default(), |number| Some(ExchangeKey::InLog(number)));
        open.open(id(0), Api::default(), key(0), 0, Time::new(1));
        open.open(id(1), Api::default(), key(1), 1, Time::new(2 + TIMEOUT_MS));
        assert_eq!(open.match_response(None, key(0), None), OpenMatch::Keyed(id(0)));
        open.close(id(1));
        assert_eq!(open.match_response(None, key(1), None), OpenMatch::Keyed(id(1)));
    }

    #[test]
    fn a_key_finds_its_request_and_then_rules_others_out() {
        let (mut open, key) = (OpenRequests::default(), |number| Some(ExchangeKey::InLog(number)));
        (0..2).for_each(|number| open.open(id(number), Api::default(), key(number as u64), 7, None));
        assert_eq!(open.match_response(None, key(0), None), OpenMatch::Keyed(id(0)));
        assert_eq!(open.match_response(None, key(9), None), OpenMatch::None);
    }
}
