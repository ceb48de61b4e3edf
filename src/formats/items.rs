//! The items that the Agents API, Responses and Codex have in common.

use super::Decoder;
use super::event::*;
use crate::json::Node;
use crate::schema::Role;
use crate::text::hash;

/// Where an item stands, which decides what it means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    /// In an Agents session, where a result has a status and a message has a phase.
    Agents,
    /// In a session's `required_actions`.
    Asked,
    /// In a request's input.
    History,
    /// Saved or streamed one by one, so what follows a message is not yet known.
    Single,
    /// In a whole response.
    Response { identity: u64, has_calls: bool },
}

pub(super) fn is_item(kind: &str) -> bool {
    is_call(kind)
        || matches!(
            kind,
            "function_call_output"
                | "custom_tool_call_output"
                | "mcp_call"
                | "mcp_list_tools"
                | "tool_search_output"
                | "additional_tools"
                | "message"
        )
}

/// Whether the host must act on this kind of item, so that text beside it is not an answer.
pub(super) fn is_call(kind: &str) -> bool {
    matches!(
        kind,
        "function_call"
            | "custom_tool_call"
            | "mcp_approval_request"
            | "tool_search_call"
            | "local_shell_call"
            | "shell_call"
            | "computer_call"
            | "apply_patch_call"
    )
}

/// What makes a streamed item and its whole copy the same call.
fn item_key(item: Node) -> Option<u64> {
    let [id, approval] = item.fields(["id", "approval_request_id"]);
    approval.or(id).string().filter(|id| !id.is_empty()).map(|id| hash(("item", id)))
}

impl Decoder {
    /// The `tools` and `text` of an agent or a response.
    pub(super) fn declare(&mut self, tools: Node, text: Node) {
        self.tools(tools, Role::Function, "", Cover::Whole);
        if text.is_object() {
            self.card(text.get("format"));
        }
    }

    pub(super) fn item(&mut self, item: Node, kind: &str, setting: Setting) {
        let is_server_search = || kind == "tool_search_call" && !item.get("call_id").is_set();
        match kind {
            "function_call" | "custom_tool_call" | "mcp_call" => self.call_item(item, kind, setting),
            "mcp_approval_request" | "tool_search_call"
                if !matches!(setting, Setting::Agents | Setting::Asked) && !is_server_search() =>
            {
                self.call_item(item, kind, setting)
            }
            "function_call_output" | "custom_tool_call_output" => self.output_item(item, setting),
            "mcp_list_tools" => self.tools(item.get("tools"), Role::Mcp, &item.get("server_label").str(), Cover::Added),
            "tool_search_output" | "additional_tools" => {
                self.tools(item.get("tools"), Role::Function, "", Cover::Added);
                if item.get("call_id").is_set() {
                    self.output_item(item, setting);
                }
            }
            "message" | "" => self.message_item(item, setting),
            _ => {}
        }
        if setting == Setting::Single && (is_call(kind) || kind.ends_with("_call")) {
            self.emit(Event::Retract);
        }
    }

    /// The call that an item is, as far as it is known.
    pub(super) fn call_of(&mut self, item: Node, kind: &str, setting: Setting) -> Call {
        let [id, call_id, name, namespace, server, arguments, input] =
            item.fields(["id", "call_id", "name", "namespace", "server_label", "arguments", "input"]);
        let target = match kind {
            "mcp_call" | "mcp_approval_request" => self.target(Role::Mcp, server, name),
            "tool_search_call" => {
                Target { role: Role::Function, qualifier: Span::default(), name: self.put("tool_search") }
            }
            _ => self.target(Role::Function, namespace, name),
        };
        let id = call_id.or(id);
        let origin = match setting {
            Setting::Asked => Origin::Asked,
            Setting::Agents if target.role == Role::Function && id.is_set() => Origin::Item,
            Setting::History if target.role == Role::Function => Origin::History,
            _ if let Some(key) = item_key(item) => Origin::Response(key),
            Setting::Response { identity, .. } if identity != 0 => Origin::Response(call_key(identity, &id.str(), 0)),
            _ if id.is_set() => Origin::Item,
            _ => Origin::New,
        };
        let is_free_text = kind == "custom_tool_call";
        let call = self.call(target, id, if is_free_text { input } else { arguments }, origin);
        let response = if let Setting::Response { identity, .. } = setting { identity } else { 0 };
        Call { state: if is_free_text { State::FreeText } else { State::Whole }, response, ..call }
    }

    fn call_item(&mut self, item: Node, kind: &str, setting: Setting) {
        let mut call = self.call_of(item, kind, setting);
        if kind != "mcp_call" {
            return self.emit(Event::Call(call));
        }
        let [status, output, error] = item.fields(["status", "output", "error"]);
        let succeeded = match &*status.str() {
            _ if error.is_set() => Some(false),
            "failed" => Some(false),
            "completed" => Some(true),
            "" if output.is_set() => Some(true),
            _ => None,
        };
        if succeeded.is_none() {
            call.state = State::Provisional;
        }
        self.emit(Event::Call(call));
        if succeeded.is_some() {
            let reply = self.reply(Node::MISSING, succeeded, error.get("message").or(error).or(output), Form::Attached);
            self.emit(Event::Reply(reply));
        }
    }

    fn output_item(&mut self, item: Node, setting: Setting) {
        let [call_id, status, output, error] = item.fields(["call_id", "status", "output", "error"]);
        let succeeded = match setting {
            _ if status.is("failed") || error.is_set() => Some(false),
            Setting::Agents if status.is("completed") => Some(true),
            _ => None,
        };
        let reply = self.reply(
            call_id,
            succeeded,
            error.or(output),
            if setting == Setting::History { Form::History } else { Form::Echo },
        );
        self.emit(Event::Reply(reply));
    }

    fn message_item(&mut self, item: Node, setting: Setting) {
        let [id, role, status, phase, content] = item.fields(["id", "role", "status", "phase", "content"]);
        if role.is("user") {
            return self.prompt(content);
        }
        let standing = match (setting, &*status.str()) {
            _ if !role.is("assistant") || phase.is("commentary") => return,
            (Setting::Agents, "completed" | "") => Standing::Final,
            (Setting::Agents | Setting::Asked | Setting::History, _) | (_, "in_progress") => return,
            (Setting::Response { has_calls: true, .. }, _) if !phase.is_set() => return,
            (_, "incomplete") => Standing::CutOff,
            (Setting::Single, _) if !phase.is_set() => Standing::Tentative,
            _ => Standing::Final,
        };
        // With no ID of its own, a message is known by its turn or by the time of its record.
        let identity =
            id.string().map(hash).or((setting == Setting::Agents).then_some(1)).or(self.around.time.map(hash));
        let texts = content.elements().filter(|part| part.get("type").is("output_text")).map(|part| part.get("text"));
        for (index, text) in texts.chain(Some(content).filter(|content| content.is_string())).enumerate() {
            self.answer(identity.map(|identity| hash((identity, index))), [text], standing);
        }
    }
}
