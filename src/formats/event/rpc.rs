//! The messages on a JSON-RPC connection.

use super::{Call, TextRange, ToolResult};

/// A JSON-RPC message. Each `id` is a digest of the message's ID.
#[derive(Clone, Copy, Debug)]
pub enum RpcEvent {
    /// The client starts a new connection.
    Connect,
    ServerName(TextRange),
    /// `is_retry` marks a call that is sent again only because the server asked for that.
    Call {
        id: u64,
        call: Call,
        is_retry: bool,
    },
    /// A request for the result of the call that started this task.
    TaskResultRequest {
        id: u64,
        task: u64,
    },
    OtherRequest {
        id: u64,
        is_from_server: bool,
    },
    Cancel {
        id: u64,
    },
    Reply {
        id: u64,
        reply: RpcReply,
    },
    TaskEnded {
        task: u64,
        result: ToolResult,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum RpcReply {
    /// A tool's result. An interim one asks the client to send the call again.
    Tool(ToolResult),
    /// An error, which may answer any request from either side.
    Error(ToolResult),
    /// The call goes on as this task.
    TaskStarted(u64),
    Other,
}
