//! A request to a model, and the history that it carries.

use super::{Call, TextRange, ToolResult};
use crate::schema::AvailableTools;
use crate::schema::providers::Provider;

#[derive(Debug, Default)]
pub struct Request {
    pub kind: RequestKind,
    pub tools: AvailableTools,
    /// The provider whose strict rules its card is under.
    pub card_provider: Option<Provider>,
    /// The conversation so far, without system messages.
    pub history: Vec<HistoryItem>,
    /// It is empty unless details are kept.
    pub system_prompts: Vec<TextRange>,
    /// Equal for a request and its retry.
    pub fingerprint: u64,
    /// The response that it continues, whose history the service keeps.
    pub previous_response: Option<u64>,
    /// A conversation that the service keeps.
    pub stored_conversation: Option<u64>,
    /// The start of the answer, which the request wrote for the model.
    pub prefill: TextRange,
    /// Its history has calls that are not among its items, such as those to the provider's own tools.
    pub has_other_calls: bool,
}

impl Request {
    /// Whether a result in its history may answer a call that is not there.
    pub fn has_hidden_calls(&self) -> bool {
        self.has_other_calls || self.previous_response.is_some() || self.stored_conversation.is_some()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestKind {
    #[default]
    Request,
    /// It names no model, so it may be a request or a saved conversation.
    Unnamed,
    /// A finished conversation, such as a line of a training set. Its tools are those that its calls had.
    Transcript,
    /// It only sets up later requests, and the model writes nothing.
    Setup,
}

#[derive(Debug)]
pub struct HistoryItem {
    pub message: HistoryMessage,
    pub digest: u64,
    /// Equal for histories that are the same up to and with this item.
    pub prefix: u64,
    /// It is or follows a message that its API does not allow between a call and that call's result.
    pub follows_other_message: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum HistoryMessage {
    User(TextRange),
    /// `is_answer` is false for text beside a call.
    Assistant {
        text: TextRange,
        is_answer: bool,
    },
    Call(Call),
    Result(ToolResult),
}
