//! Decides which of the log's schemas a row gets, and records the evidence for that.

use std::sync::Arc;

use super::state::{Pairing, RequestId};
use super::{Context, Origin};
use crate::formats::event::{Api, Content};
use crate::schema::{AvailableTools, Lookup, SchemaId, ToolKey, ToolListUpdate, ToolSchemas, ToolSet};
use crate::store::{
    Binding, BoundSchema, ConversationId, ConversationKind, ResponseId, ResponseRef, RowId, RowKind, SchemaEvidence,
    Store,
};
use crate::text::hash;

/// What a row needs a schema for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Need {
    Tool(ToolKey),
    Card,
}

impl Need {
    #[inline]
    fn of(store: &Store, row: RowId) -> Option<Self> {
        Self::of_kind(store, store.table()[row].kind)
    }

    #[inline]
    pub fn of_kind(store: &Store, kind: RowKind) -> Option<Self> {
        match kind {
            RowKind::Call(tool) => Some(Self::Tool(store.tools[tool].key)),
            RowKind::Answer => Some(Self::Card),
            _ => None,
        }
    }

    #[inline]
    pub fn look_up(self, tools: &AvailableTools) -> Lookup {
        match self {
            Self::Tool(key) => tools.find(key),
            Self::Card => tools
                .card()
                .map_or(Lookup::Unknown, |input| Lookup::Found(ToolSchemas { input, ..ToolSchemas::default() })),
        }
    }
}

fn found(schemas: ToolSchemas, evidence: SchemaEvidence) -> Binding {
    Binding { schema: BoundSchema::One(schemas), evidence }
}

/// What some tools say of a row. Only tools that were in force can show that one was not offered.
#[inline]
fn from_tools(need: Need, tools: &AvailableTools, evidence: SchemaEvidence) -> Option<Binding> {
    match need.look_up(tools) {
        Lookup::Found(schemas) => Some(found(schemas, evidence)),
        Lookup::NotOffered if !evidence.is_inferred() => {
            Some(Binding { schema: BoundSchema::NotOffered(tools.sets().cloned().collect()), evidence })
        }
        _ => None,
    }
}

#[inline]
fn set(store: &mut Store, row: RowId, binding: Binding) {
    // A tool that takes free text has no schema, so it may be missing from a list of schemas.
    let is_free_text = store.table()[row].content == Content::FreeText;
    if !(is_free_text && matches!(binding.schema, BoundSchema::NotOffered(_))) {
        store.bind(row, binding);
    }
}

fn set_if_better(store: &mut Store, row: RowId, binding: Binding) {
    if binding.evidence > store.table()[row].schema_evidence {
        set(store, row, binding);
    }
}

/// Gives a row the schema that is in force at its record.
#[inline]
pub(super) fn bind(cx: &mut Context, origin: &Origin, row: RowId) {
    let Some(need) = Need::of(cx.store, row) else { return };
    let own = match origin.response {
        ResponseRef::Exchange(response) => from_streaming_responses(cx, origin, need, response),
        _ => from_session(cx, origin.session, need),
    };
    match own {
        Some(binding) => set(cx.store, row, binding),
        None => bind_without_request(cx, origin, row, need),
    }
}

/// Gives a row the log's nearest definition of its tool, which proves no breach.
pub(super) fn bind_inferred(cx: &mut Context, origin: &Origin, row: RowId) {
    Need::of(cx.store, row).into_iter().for_each(|need| bind_without_request(cx, origin, row, need));
}

/// Gives a row the schemas of all the connections that it could be on, and returns those that offer its tool.
pub(super) fn bind_to_any(
    cx: &mut Context,
    origin: &Origin,
    row: RowId,
    connections: &[ConversationId],
) -> Vec<ConversationId> {
    let Some(need) = Need::of(cx.store, row) else { return Vec::new() };
    let tools: Vec<_> = connections.iter().map(|id| cx.sessions.get(cx.store, *id).tools.clone()).collect();
    match combine_lookups(need, tools.iter().map(|tools| (need.look_up(tools), tools))) {
        Some(binding) if tools.iter().any(AvailableTools::is_stale) => {
            set(cx.store, row, Binding { evidence: SchemaEvidence::StaleList, ..binding })
        }
        Some(binding) => set(cx.store, row, binding),
        None => bind_without_request(cx, origin, row, need),
    }
    let offering = connections.iter().zip(&tools).filter(|(_, tools)| matches!(need.look_up(tools), Lookup::Found(_)));
    offering.map(|(id, _)| *id).collect()
}

/// Gives a row the schema that some tools have for it, unless it has one on better evidence.
pub(super) fn bind_to_tools(
    cx: &mut Context,
    origin: &Origin,
    row: RowId,
    tools: &AvailableTools,
    evidence: SchemaEvidence,
) {
    let Some(need) = Need::of(cx.store, row).filter(|_| cx.store.table()[row].schema_evidence < evidence) else {
        return;
    };
    if let Some(binding) = from_tools(need, tools, evidence) {
        set(cx.store, row, binding);
    }
    if cx.store.table()[row].schema_evidence.is_inferred() && evidence != SchemaEvidence::OwnRequest {
        bind_without_request(cx, origin, row, need);
    }
}

#[inline]
fn from_session(cx: &mut Context, session: ConversationId, need: Need) -> Option<Binding> {
    let tools = &cx.sessions.get(cx.store, session).tools;
    let is_stale = tools.is_stale() && need != Need::Card;
    from_tools(need, tools, if is_stale { SchemaEvidence::StaleList } else { SchemaEvidence::Session })
}

/// A tool that the log defines outside any session or request.
fn bare_definition(cx: &mut Context, session: ConversationId, need: Need) -> Option<Binding> {
    let is_connection = cx.store.conversations[session].kind == ConversationKind::Connection;
    let tools = &cx.sessions.get(cx.store, cx.log.unassigned).tools;
    match need.look_up(tools) {
        Lookup::Found(schemas) if need != Need::Card && !is_connection => {
            Some(found(schemas, SchemaEvidence::BareDefinition))
        }
        _ => None,
    }
}

/// The last resorts, for a row whose own request or session does not show its schema.
fn bind_without_request(cx: &mut Context, origin: &Origin, row: RowId, need: Need) {
    let has_session = origin.session != cx.log.unassigned;
    if has_session || origin.turn.is_some() {
        cx.sessions.get(cx.store, origin.session).waiting.entry(need).or_default().push(row);
    }
    // Only its own session can say whether an answer had to be a card.
    if need == Need::Card && has_session {
        return;
    }
    let key = definition_key(cx, origin.session, origin.api, need);
    let earlier = cx.log.definitions.latest(key).map(|schemas| found(schemas, SchemaEvidence::EarlierDefinition));
    let candidates = [earlier, bare_definition(cx, origin.session, need)];
    match candidates.into_iter().flatten().max_by_key(|binding| binding.evidence) {
        Some(binding) => set_if_better(cx.store, row, binding),
        None => cx.log.definitions.wait_for(key, row),
    }
}

/// The tool and its server, or the card and its API. Only a definition with the same key applies.
fn definition_key(cx: &mut Context, session: ConversationId, api: Api, need: Need) -> (Need, u64) {
    match need {
        Need::Card => (need, hash(api)),
        Need::Tool(_) => (need, cx.sessions.get(cx.store, session).server_key()),
    }
}

/// A streamed item does not name its response. While several are streaming, it may be any one's.
fn from_streaming_responses(cx: &Context, origin: &Origin, need: Need, response: ResponseId) -> Option<Binding> {
    let streaming = cx.log.streaming_responses(origin.stream_group());
    let has_echo =
        |response: &ResponseId| cx.exchanges[*response].tools.as_ref().is_some_and(|tools| tools.list().is_some());
    if origin.is_whole_response || streaming.len() < 2 || !has_echo(&response) {
        return from_response(cx, need, response);
    }
    let lookups = streaming.iter().filter_map(|response| cx.exchanges[*response].tools.as_deref());
    combine_lookups(need, lookups.map(|tools| (need.look_up(tools), tools)))
}

fn from_response(cx: &Context, need: Need, id: ResponseId) -> Option<Binding> {
    let response = &cx.exchanges[id];
    let echo = response.tools.as_deref();
    let in_echo = echo.map_or(Lookup::Unknown, |tools| need.look_up(tools));
    let look_up = |request: RequestId| {
        let tools = &cx.exchanges[request].tools;
        let changed = echo.and_then(|tools| need.change_in(tools)).or(need.change_in(tools));
        let lookup = match (changed, need.look_up(tools), in_echo) {
            (Some(changed), ..) => changed,
            // A request that sets no format asks for no card.
            (_, Lookup::Unknown, Lookup::Unknown) if need == Need::Card => Lookup::Found(ToolSchemas::default()),
            (_, Lookup::Unknown, echoed) | (_, Lookup::NotOffered, echoed @ Lookup::Found(_)) => echoed,
            (_, own, _) => own,
        };
        (lookup, tools)
    };
    match &response.pairing {
        Pairing::Paired { request, .. } => {
            let binding = combine_lookups(need, [look_up(*request)].into_iter())?;
            Some(Binding { evidence: SchemaEvidence::OwnRequest, ..binding })
        }
        Pairing::OneOf { requests, is_partial }
            if in_echo == Lookup::Unknown
                || requests.iter().any(|request| cx.exchanges[*request].tools.has_changes()) =>
        {
            let mut binding = combine_lookups(need, requests.iter().map(|request| look_up(*request)))?;
            let differ_in_prefill = need == Need::Card
                && requests.iter().any(|request| !cx.exchanges[*request].prefill.is_empty())
                && requests.windows(2).any(|pair| cx.exchanges[pair[0]].settings != cx.exchanges[pair[1]].settings);
            if *is_partial || differ_in_prefill {
                binding.schema =
                    BoundSchema::Several(possible_schemas(&binding.schema).into_iter().chain([None]).collect());
            }
            Some(binding)
        }
        _ => from_tools(need, echo?, SchemaEvidence::Echo),
    }
}

impl Need {
    /// What the changes inside a conversation say, apart from its list.
    fn change_in(self, tools: &AvailableTools) -> Option<Lookup> {
        match self {
            Self::Tool(key) => tools.find_in_changes(key),
            Self::Card => {
                tools.changed_card().map(|input| Lookup::Found(ToolSchemas { input, ..ToolSchemas::default() }))
            }
        }
    }
}

fn possible_schemas(schema: &BoundSchema) -> Vec<Option<SchemaId>> {
    match schema {
        BoundSchema::One(schemas) => vec![schemas.input],
        BoundSchema::Several(possible) => possible.clone(),
        BoundSchema::NotOffered(_) => Vec::new(),
    }
}

/// Combines what each of some requests says. A call is taken to answer one of those that offer its tool.
fn combine_lookups<'a>(need: Need, lookups: impl Iterator<Item = (Lookup, &'a AvailableTools)>) -> Option<Binding> {
    let mut offering = Vec::new();
    let mut lists_without_tool = Vec::new();
    let mut is_unknown = false;
    for (lookup, tools) in lookups {
        match lookup {
            Lookup::Found(schemas)
                if !offering.iter().any(|known: &ToolSchemas| {
                    ToolSchemas { description_hash: known.description_hash, ..schemas } == *known
                }) =>
            {
                offering.push(schemas)
            }
            Lookup::Found(_) => {}
            Lookup::NotOffered => lists_without_tool.extend(tools.sets().cloned()),
            Lookup::Unknown => is_unknown = true,
        }
    }
    let schema = match offering[..] {
        [] if is_unknown || need == Need::Card => return None,
        [] => BoundSchema::NotOffered(lists_without_tool),
        [only] => BoundSchema::One(only),
        [first, ..] if offering.iter().all(|other| other.input == first.input) => {
            BoundSchema::One(ToolSchemas { output: None, ..first })
        }
        _ => BoundSchema::Several(offering.iter().map(|schemas| schemas.input).collect()),
    };
    // A request whose tools the log lacks may have had another schema.
    let evidence =
        if is_unknown { SchemaEvidence::SomeOverlappingRequests } else { SchemaEvidence::OverlappingRequests };
    Some(Binding { schema, evidence })
}

/// Binds a response's rows again, after more is known of its request.
pub(super) fn bind_response(cx: &mut Context, id: ResponseId) {
    for row in cx.exchanges[id].rows.clone() {
        let binding = Need::of(cx.store, row).and_then(|need| from_response(cx, need, id));
        let was_from_request = cx.store.table()[row].schema_evidence >= SchemaEvidence::OverlappingRequests;
        if let Some(binding) = binding.or(was_from_request.then(|| found(ToolSchemas::default(), SchemaEvidence::None)))
        {
            set(cx.store, row, binding);
        }
    }
}

/// Binds a row to the tools of a session that were given after it, or that it was read without.
pub(super) fn bind_to_session_late(cx: &mut Context, session: ConversationId, row: RowId) {
    let Some(need) = Need::of(cx.store, row) else { return };
    let state = cx.sessions.get(cx.store, session);
    match from_tools(need, &state.tools, SchemaEvidence::LaterSessionList) {
        Some(binding) => set_if_better(cx.store, row, binding),
        None => state.waiting.entry(need).or_default().push(row),
    }
}

/// Whether an answer from this record has a schema to fit.
pub(super) fn is_card_due(cx: &mut Context, origin: &Origin) -> bool {
    let binding = match origin.response {
        ResponseRef::Exchange(response) => from_response(cx, Need::Card, response),
        _ => from_session(cx, origin.session, Need::Card),
    };
    cx.store.overrides().card().is_some()
        || binding.is_some_and(|binding| possible_schemas(&binding.schema).iter().any(Option::is_some))
}

/// Applies what a record says about the tools of its response or its session.
pub(super) fn update(cx: &mut Context, origin: &Origin, update: &ToolListUpdate) {
    let tools = match origin.response {
        ResponseRef::Exchange(response) => &mut **cx.exchanges[response].tools.get_or_insert_default(),
        _ => &mut cx.sessions.get(cx.store, origin.session).tools,
    };
    tools.apply(update);
    let list = tools.list().cloned();
    if matches!(update, ToolListUpdate::Echo(_)) {
        cx.store
            .sent_schemas
            .note_accepted(tools, origin.model.map_or("", |model| cx.store.conversations.model_name(model)));
    }
    let is_in_session = origin.session != cx.log.unassigned;
    if let Some(set) = update.definitions() {
        let is_complete = matches!(update, ToolListUpdate::Replace(_) | ToolListUpdate::Echo(_))
            && !(is_in_session && origin.api.has_pending_list);
        declare_tools(cx, origin, set, is_complete);
        if is_in_session && cx.store.conversations[origin.session].first_tools.is_none() {
            cx.store.conversations[origin.session].first_tools = Some(set.clone());
        }
    }
    if let ToolListUpdate::Card(card) | ToolListUpdate::ChangeCard(card) = update {
        declare_card(cx, origin, *card, list.as_ref());
    }
    if !matches!(origin.response, ResponseRef::Exchange(_)) {
        let session = cx.sessions.get(cx.store, origin.session);
        let is_met = |need: &Need, _: &mut Vec<RowId>| matches!(need.look_up(&session.tools), Lookup::Found(_));
        let rows: Vec<RowId> = session.waiting.extract_if(is_met).flat_map(|(_, rows)| rows).collect();
        rows.into_iter().for_each(|row| bind_to_session_late(cx, origin.session, row));
    }
}

/// Makes a request's tools known to its log.
pub(super) fn declare_request(cx: &mut Context, origin: &Origin, tools: &AvailableTools) {
    for set in tools.sets().filter(|set| !set.tools.is_empty()) {
        declare_tools(cx, origin, set, tools.list().is_some_and(|list| list.fingerprint == set.fingerprint));
    }
    if let Some(card) = tools.card() {
        declare_card(cx, origin, card, tools.list());
    }
}

fn declare_tools(cx: &mut Context, origin: &Origin, set: &Arc<ToolSet>, is_complete: bool) {
    let session = cx.sessions.get(cx.store, origin.session);
    let server = session.server_key();
    if !cx.log.definitions.replace_last_list(hash((set.fingerprint, server, is_complete))) {
        return;
    }
    cx.store.declarations.add_tools(set, session.server_name(), is_complete, origin.record);
    for tool in &set.tools {
        cx.store.examples.add_tool(tool);
        cx.store.declarations.note_tool_in_log(cx.log.id, tool.key);
        for row in cx.log.definitions.define((Need::Tool(tool.key), server), tool.schemas) {
            set_if_better(cx.store, row, found(tool.schemas, SchemaEvidence::LaterDefinition));
        }
    }
}

fn declare_card(cx: &mut Context, origin: &Origin, card: Option<SchemaId>, beside: Option<&Arc<ToolSet>>) {
    card.into_iter().for_each(|card| cx.store.declarations.add_card(card, beside, origin.record));
    let (key, schemas) = (
        definition_key(cx, origin.session, origin.api, Need::Card),
        ToolSchemas { input: card, ..ToolSchemas::default() },
    );
    for row in cx.log.definitions.define(key, schemas) {
        set_if_better(cx.store, row, found(schemas, SchemaEvidence::LaterDefinition));
    }
}
