//! Requests and responses, and what is known of which answers which. A request and its response are an exchange.

use std::ops::{Index, IndexMut};

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::formats::event::ExchangeKey;
use crate::ids::{IdVec, define_id};
use crate::schema::AvailableTools;
use crate::store::{ConversationId, ModelId, ResponseId, RowId, Text};
use crate::text::hash;

define_id! {
    /// Requests are numbered in the order that they were read.
    RequestId
}

/// How many possible requests a response remembers. Past that it keeps one of each distinct setting.
const MAX_CANDIDATES: usize = 64;

pub struct Request {
    pub conversation: ConversationId,
    pub tools: AvailableTools,
    /// Equal for requests whose responses are validated alike.
    pub settings: u64,
    /// Equal for a request and its retry.
    pub fingerprint: u64,
    pub prefill: Text,
    /// The digest of the last item in its history.
    pub last_item: u32,
    /// Its history replays only rows before this one.
    pub first_row_after: RowId,
    pub earlier_with_same_history: Option<RequestId>,
    pub response: Option<ResponseId>,
    /// Whether a later request has continued it.
    pub is_extended: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pairing {
    /// The log shows no request that it could answer.
    None,
    /// `is_proved` is false if the request was only the one that was open, which a later replay can correct.
    Paired { request: RequestId, is_proved: bool },
    /// Requests overlap. `is_partial` says that there were too many different ones to keep.
    OneOf { requests: Box<[RequestId]>, is_partial: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Streaming,
    Streamed,
    /// A record has held all of it.
    Whole,
}

pub struct Response {
    pub conversation: ConversationId,
    pub pairing: Pairing,
    pub progress: Progress,
    /// Whether an earlier record than the current one held all of it.
    pub was_whole_before: bool,
    /// In order.
    pub rows: SmallVec<[RowId; 4]>,
    /// Its echo of the request's tools, and the tools that its own output adds.
    pub tools: Option<Box<AvailableTools>>,
    pub model: Option<ModelId>,
    /// A hash of its exchange's key, or 0.
    pub exchange: u32,
    /// It can only answer a request before this one.
    pub next_request: RequestId,
    /// Computed when it is first needed.
    pub summary: Option<TurnSummary>,
    /// Whether [`Pairing::OneOf`] lists every possible request, so that one can be ruled out.
    lists_every_candidate: bool,
}

impl Response {
    pub fn new(
        conversation: ConversationId,
        model: Option<ModelId>,
        exchange: Option<ExchangeKey>,
        next_request: RequestId,
    ) -> Self {
        Self {
            conversation,
            pairing: Pairing::None,
            progress: Progress::Streaming,
            was_whole_before: false,
            rows: SmallVec::new(),
            tools: None,
            model,
            exchange: exchange.map_or(0, |_| hash(exchange) as u32),
            next_request,
            summary: None,
            lists_every_candidate: true,
        }
    }

    pub fn request(&self) -> Option<RequestId> {
        if let Pairing::Paired { request, .. } = self.pairing { Some(request) } else { None }
    }

    pub fn possible_requests(&self) -> &[RequestId] {
        match &self.pairing {
            Pairing::None => &[],
            Pairing::Paired { request, .. } => std::slice::from_ref(request),
            Pairing::OneOf { requests, .. } => requests,
        }
    }

    pub fn is_streaming(&self) -> bool {
        self.progress == Progress::Streaming
    }
}

/// What the model wrote in one turn, reduced to what a replay of it would share.
#[derive(Clone, Copy, Debug, Default)]
pub struct TurnSummary {
    ids: u32,
    content: u32,
}

impl TurnSummary {
    /// The [`Self::likeness`] of turns whose calls have the same IDs and names, and other arguments.
    pub const SAME_IDS: u8 = 1;

    pub fn add_call(&mut self, id: &str, tool: &str, arguments_digest: u64) {
        self.ids = self.ids.wrapping_add(hash((id, tool)) as u32);
        self.content = self.content.wrapping_add(hash((tool, arguments_digest)) as u32);
    }

    pub fn add_text(&mut self, text: &str) {
        self.content = self.content.wrapping_add(hash(text.trim()) as u32);
    }

    /// 0 for turns with nothing in common, up to 3 for the same IDs and the same content.
    pub fn likeness(self, other: Self) -> u8 {
        u8::from(self.ids != 0 && self.ids == other.ids)
            + 2 * u8::from(self.content != 0 && self.content == other.content)
    }
}

/// The lines of batch files that share a key.
#[derive(Default)]
struct BatchLines {
    requests: SmallVec<[RequestId; 2]>,
    responses: SmallVec<[ResponseId; 2]>,
}

#[derive(Default)]
pub struct Exchanges {
    requests: IdVec<RequestId, Request>,
    responses: IdVec<ResponseId, Response>,
    batches: HashMap<u64, BatchLines>,
}

impl Exchanges {
    pub fn next_request(&self) -> RequestId {
        self.requests.next_id()
    }

    pub fn add_request(&mut self, request: Request) -> RequestId {
        self.requests.push(request)
    }

    pub fn add_response(&mut self, response: Response) -> ResponseId {
        self.responses.push(response)
    }

    /// Returns the responses that have the same key.
    pub fn add_batch_request(&mut self, key: u64, request: RequestId) -> Vec<ResponseId> {
        let lines = self.batches.entry(key).or_default();
        lines.requests.push(request);
        lines.responses.to_vec()
    }

    pub fn add_batch_response(&mut self, key: u64, response: ResponseId) {
        self.batches.entry(key).or_default().responses.push(response);
    }

    pub fn batch_requests(&self, key: u64) -> &[RequestId] {
        self.batches.get(&key).map_or(&[], |lines| &lines.requests)
    }

    /// Records that a response answers one of these requests.
    pub fn set_candidates(&mut self, id: ResponseId, mut requests: Vec<RequestId>) {
        if let Some(before) = self[id].request() {
            self[before].response = None;
        }
        self[id].lists_every_candidate = requests.len() <= MAX_CANDIDATES;
        if requests.len() > MAX_CANDIDATES {
            let mut settings = hashbrown::HashSet::new();
            requests.retain(|request| settings.len() <= MAX_CANDIDATES && settings.insert(self[*request].settings));
        }
        self[id].pairing = Pairing::OneOf { is_partial: requests.len() > MAX_CANDIDATES, requests: requests.into() };
    }

    /// Takes a request off a response's candidates, and says whether it was one.
    pub fn rule_out(&mut self, id: ResponseId, request: RequestId) -> bool {
        let response = &mut self.responses[id];
        match &mut response.pairing {
            Pairing::OneOf { requests, .. }
                if response.lists_every_candidate && requests.len() > 1 && requests.contains(&request) =>
            {
                *requests = requests.iter().copied().filter(|other| *other != request).collect();
                true
            }
            _ => false,
        }
    }

    /// Whether a response whose request is not known could be the answer to this one.
    pub fn may_answer(&self, id: ResponseId, request: RequestId) -> bool {
        let response = &self[id];
        let is_candidate = match &response.pairing {
            Pairing::OneOf { requests, .. } => !response.lists_every_candidate || requests.contains(&request),
            pairing => *pairing == Pairing::None,
        };
        is_candidate && request < response.next_request && self[request].response.is_none()
    }

    /// Whether no other waiting request has the same history and other tools.
    pub fn is_unambiguous_parent(&self, id: RequestId) -> bool {
        let earlier =
            std::iter::successors(self[id].earlier_with_same_history, |other| self[*other].earlier_with_same_history);
        earlier
            .take(MAX_CANDIDATES)
            .map(|other| &self[other])
            .all(|other| other.is_extended || other.response.is_some() || other.settings == self[id].settings)
    }
}

impl Index<RequestId> for Exchanges {
    type Output = Request;

    fn index(&self, id: RequestId) -> &Request {
        &self.requests[id]
    }
}

impl IndexMut<RequestId> for Exchanges {
    fn index_mut(&mut self, id: RequestId) -> &mut Request {
        &mut self.requests[id]
    }
}

impl Index<ResponseId> for Exchanges {
    type Output = Response;

    fn index(&self, id: ResponseId) -> &Response {
        &self.responses[id]
    }
}

impl IndexMut<ResponseId> for Exchanges {
    fn index_mut(&mut self, id: ResponseId) -> &mut Response {
        &mut self.responses[id]
    }
}
