//! Decides what the log says of one HTTP request and its response: which IDs, which headers, and which bodies.

use hyper::StatusCode;
use hyper::header::{self, HeaderMap};
use hyper::http::request::Parts;
use serde_json::{Map, Value};

use super::log::{Log, Tap};
use super::payloads::{Framing, Stream};
use crate::text::hash;

/// No other header is logged, since any other may hold a key or a cookie.
const LOGGED_HEADERS: [&str; 10] = [
    "content-type",
    "content-encoding",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "openai-beta",
    "mcp-protocol-version",
    "request-id",
    "x-request-id",
    "retry-after",
];
/// The bodies of these endpoints are credentials.
const SIGN_IN_PATHS: [&str; 3] = ["/token", "/register", "/client_secrets"];

pub struct Exchange {
    log: Log,
    /// The members that each of its records has.
    labels: Map<String, Value>,
    is_sign_in: bool,
}

impl Exchange {
    pub fn new(log: &Log, request: &Parts) -> Self {
        let (path, mut labels) = (request.uri.path(), Map::new());
        labels.insert("exchange".into(), log.next_id().into());
        labels.insert("path".into(), path.into());
        // MCP's older transport names its session in the query.
        labels.extend(request.uri.query().and_then(session_in_query).map(connection_label));
        let mut exchange =
            Self { log: log.clone(), labels, is_sign_in: SIGN_IN_PATHS.iter().any(|end| path.ends_with(end)) };
        exchange.note_session(&request.headers);
        exchange
    }

    fn note_session(&mut self, headers: &HeaderMap) {
        self.labels.extend(text_of(headers, "mcp-session-id").map(connection_label));
    }

    pub fn request_tap(&self, request: &Parts) -> Tap {
        self.tap("request", ("method", request.method.as_str().into()), &request.headers)
    }

    pub fn response_tap(&mut self, status: StatusCode, headers: &HeaderMap) -> Tap {
        self.note_session(headers);
        self.tap("response", ("status", status.as_u16().into()), headers)
    }

    fn tap(&self, key: &'static str, (name, value): (&str, Value), headers: &HeaderMap) -> Tap {
        let logged = LOGGED_HEADERS.iter().filter_map(|name| Some((name.to_string(), text_of(headers, name)?.into())));
        let head = Map::from_iter([(name.into(), value), ("headers".into(), Value::Object(logged.collect()))]);
        let kind = text_of(headers, header::CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
        let is_upload =
            ["multipart/", "audio/", "image/", "video/", "application/pdf"].iter().any(|start| kind.starts_with(start));
        let framing = match key {
            _ if self.is_sign_in || is_upload => Framing::Unread,
            "response" if kind.starts_with("text/event-stream") => Framing::ServerSentEvents,
            "response" if kind.contains("ndjson") || kind.contains("jsonl") => Framing::Lines("event"),
            _ => Framing::Whole(key),
        };
        let encoding = text_of(headers, header::CONTENT_ENCODING.as_str()).unwrap_or_default().to_ascii_lowercase();
        self.log.tap(Stream { labels: self.labels.clone(), head, framing, encoding })
    }

    /// The messages from the client, and those from the server.
    pub fn websocket_taps(&self) -> [Tap; 2] {
        ["client", "server"].map(|side| {
            let mut labels = self.labels.clone();
            labels.insert("from".into(), side.into());
            self.log.tap(Stream::plain(labels, Framing::WebSocket))
        })
    }

    /// Notes that no response came.
    pub fn fail(&self, why: &str) {
        self.log.tap(Stream::plain(self.labels.clone(), Framing::Unread)).finish(Some(why.into()));
    }
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn session_in_query(query: &str) -> Option<&str> {
    query.split('&').find_map(|pair| pair.strip_prefix("session_id=").or(pair.strip_prefix("sessionId=")))
}

/// Whoever has a session's ID can use the session, so only a hash of it is logged.
pub fn connection_label(session: &str) -> (String, Value) {
    ("connection".into(), format!("{:016x}", hash(session)).into())
}
