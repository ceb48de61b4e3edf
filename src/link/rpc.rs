//! Links the calls and replies on a JSON-RPC connection.

use hashbrown::HashSet;

use super::calls::{self, Observation};
use super::results::StoredResult;
use super::state::{Awaited, PendingRequests};
use super::{Context, Origin, Record, schemas};
use crate::formats::event::{Call, Content, RpcEvent, RpcReply, ToolResult};
use crate::ids::Id;
use crate::json::{Node, first_lost_value};
use crate::overrides::CalledTool;
use crate::schema::ToolKind;
use crate::store::{ConversationId, ConversationKind, ResultEvidence, RowId, RowView, Text};
use crate::text::hash;

/// The log's current connection on this channel. `server` is the name that the log gives the channel, or "".
pub(super) fn connection(cx: &mut Context, channel: u64, server: &str) -> ConversationId {
    cx.log.connections.get(&channel).copied().unwrap_or_else(|| connect(cx, channel, server))
}

fn connect(cx: &mut Context, channel: u64, server: &str) -> ConversationId {
    let id = cx.store.conversations.add(ConversationKind::Connection, cx.log.id, Text::default());
    let connection = cx.sessions.get(cx.store, id).connection();
    connection.channel = channel;
    connection.server = server.into();
    connection.is_named_by_log = !server.is_empty();
    cx.log.connections.insert(channel, id);
    id
}

fn pending<'a>(cx: &'a mut Context, record: &Record) -> &'a mut PendingRequests {
    &mut cx.sessions.get(cx.store, record.origin.session).connection().requests
}

pub(super) fn link(cx: &mut Context, record: &mut Record, event: &RpcEvent) {
    match *event {
        RpcEvent::Connect => reconnect(cx, record),
        RpcEvent::ServerName(name) => name_server(cx, record.origin.session, record.str(name)),
        RpcEvent::Call { id, call, is_retry } => link_call(cx, record, id, &call, is_retry),
        RpcEvent::TaskResultRequest { id, task } => {
            let requests = pending(cx, record);
            requests.add(id, requests.call_of_task(task).map_or(Awaited::Other, Awaited::Call));
        }
        RpcEvent::OtherRequest { id, is_from_server } => {
            pending(cx, record).add(id, if is_from_server { Awaited::FromServer } else { Awaited::Other })
        }
        RpcEvent::Cancel { id } => pending(cx, record).cancel(id),
        RpcEvent::Reply { id, reply: RpcReply::Other } => pending(cx, record).answer_other(id),
        RpcEvent::Reply { id, reply: RpcReply::TaskStarted(task) } => pending(cx, record).start_task(id, task),
        RpcEvent::Reply { id, reply: RpcReply::Tool(result) } => link_reply(cx, record, id, &result, false),
        RpcEvent::Reply { id, reply: RpcReply::Error(result) } => link_reply(cx, record, id, &result, true),
        RpcEvent::TaskEnded { task, result } => {
            if let Some(row) = pending(cx, record).call_of_task(task) {
                StoredResult::new(cx.store, record, &result).attach(cx.store, row, ResultEvidence::Certain);
            }
        }
    }
}

/// IDs and tools start afresh on a new connection, which may even be to another server.
fn reconnect(cx: &mut Context, record: &mut Record) {
    let old = cx.sessions.get(cx.store, record.origin.session).connection();
    let (channel, server) = (old.channel, if old.is_named_by_log { old.server.clone() } else { String::new() });
    let mut also_open = if old.is_named_by_log { Vec::new() } else { old.also_open.clone() };
    if server.is_empty() && !old.server.is_empty() && cx.store.conversations[record.origin.session].rows().is_empty() {
        also_open.push(record.origin.session);
    }
    let id = connect(cx, channel, &server);
    cx.sessions.get(cx.store, id).connection().also_open = also_open;
    record.origin.session = id;
    record.origin.conversation = id;
}

fn name_server(cx: &mut Context, id: ConversationId, name: &str) {
    let connection = cx.sessions.get(cx.store, id).connection();
    if !connection.server.is_empty() && !connection.is_named_by_log && connection.server != name {
        connection.is_shared = true;
        connection.server.clear();
    }
    if connection.is_shared || !connection.server.is_empty() {
        return;
    }
    connection.server = name.into();
    // A server that starts again has ended its earlier connection.
    let mut also_open = std::mem::take(&mut connection.also_open);
    also_open.retain(|other| cx.sessions.get(cx.store, *other).connection().server != name);
    cx.sessions.get(cx.store, id).connection().also_open = also_open;
    // A client need not wait for the server to introduce itself.
    cx.store.conversations[id].rows().to_vec().into_iter().for_each(|row| set_server(cx, row, name));
}

fn set_server(cx: &mut Context, row: RowId, server: &str) {
    if let Some(tool) = cx.store.table()[row].tool().map(|tool| &cx.store.tools[tool]) {
        let (kind, name) = (tool.kind(), tool.name.clone());
        let tool = cx.store.tool_id(CalledTool { kind, namespace: "", name: &name, connection: server });
        cx.store.set_tool(row, tool);
    }
}

/// Gives a call its schema. Where several servers share a channel, the call is to one that offers its tool.
fn bind(cx: &mut Context, origin: &Origin, row: RowId) {
    let connection = cx.sessions.get(cx.store, origin.session).connection();
    if connection.is_shared {
        return schemas::bind_inferred(cx, origin, row);
    }
    if connection.also_open.is_empty() {
        return schemas::bind(cx, origin, row);
    }
    let open = [&connection.also_open[..], &[origin.session]].concat();
    if let [only] = schemas::bind_to_any(cx, origin, row, &open)[..] {
        let server = cx.sessions.get(cx.store, only).connection().server.clone();
        set_server(cx, row, &server);
    }
}

fn link_call(cx: &mut Context, record: &Record, id: u64, call: &Call, is_retry: bool) {
    let connection = cx.sessions.get(cx.store, record.origin.session).connection();
    let seen = Observation::of(cx.store, record, call, &connection.server);
    let interrupted: Vec<RowId> = if is_retry { connection.requests.awaiting_input().to_vec() } else { Vec::new() };
    let is_same_call = |row: &RowId| {
        cx.store.table()[*row].tool() == Some(seen.tool) && calls::has_arguments(cx, *row, seen.arguments)
    };
    let row = interrupted.into_iter().find(is_same_call).unwrap_or_else(|| {
        let row = calls::add(cx, &record.origin, &seen, None);
        bind(cx, &record.origin, row);
        changed_original(cx, row).into_iter().for_each(|original| cx.store.set_models_call(row, original));
        row
    });
    if let Some(early) = pending(cx, record).add_call(id, row) {
        early.attach(cx.store, row, ResultEvidence::Certain);
    }
}

/// The model's call that an MCP call passes on, if no waiting call to its tool has the values that it has.
fn changed_original(cx: &Context, id: RowId) -> Option<RowId> {
    const RECENT: usize = 16;
    let view = |row: &RowId| cx.store.row(row.index());
    let own = view(&id);
    // A client may put the server's name before the tool's.
    let is_its_tool =
        |name: &str| name.strip_suffix(own.name()).is_some_and(|server| server.is_empty() || server.ends_with("__"));
    let (mut waiting, mut passed_on) = (Vec::new(), 0);
    for earlier in cx.log.calls.iter().rev().skip(1).take(RECENT).map(view).filter(|row| is_its_tool(row.name())) {
        match (earlier.tool_kind(), earlier.outcome()) {
            (Some(ToolKind::Mcp), _) => passed_on += 1,
            (_, None) => waiting.push(earlier),
            (_, Some(_)) => break,
        }
    }
    let is_changed =
        |call: &RowView| call.content() == Content::Whole && first_lost_value(&call.text(), &own.text()).is_some();
    waiting
        .iter()
        .rev()
        .nth(passed_on)
        .filter(|call| waiting.iter().all(is_changed) && shares_a_value(**call, own))
        .map(|call| call.id)
}

/// Calls with nothing in common may be different people's. A value counts whatever its type, and inside a string too.
fn shares_a_value(original: RowView, copy: RowView) -> bool {
    let (Some(original), Some(copy)) = (original.value(), copy.value()) else { return false };
    let scalars = |root: Node| {
        let mut texts = HashSet::new();
        root.walk(&mut String::new(), &mut |_, node| {
            let text = node.string().unwrap_or(node.raw().into());
            let parts = text.split([',', '[', ']', '{', '}', ':', '"']).map(str::trim).filter(|part| !part.is_empty());
            texts.extend(parts.filter(|_| !node.is_object() && !node.is_array()).map(hash));
        });
        texts
    };
    !copy.root().is_filled() || !scalars(original.root()).is_disjoint(&scalars(copy.root()))
}

fn link_reply(cx: &mut Context, record: &Record, id: u64, result: &ToolResult, is_error: bool) {
    let stored = StoredResult::new(cx.store, record, result);
    if let Some((row, evidence)) = pending(cx, record).answer(id, stored, is_error) {
        stored.attach(cx.store, row, evidence);
    }
}
