//! The groups that a failed row belongs to: one for each of its causes, by kind and path.

use crate::gate::{CauseKind, Failure};
use crate::store::RowView;
use crate::text::{hash, tool_label};

/// What a group is known by, in any log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupName {
    pub check: String,
    pub server: Option<String>,
    /// It has `*` for each array index and each key of a map.
    pub path: String,
    /// The cause, or else the reason of a failure that has none.
    pub kind: String,
}

impl GroupName {
    /// The tool's name, with its server.
    pub fn label(&self) -> String {
        tool_label(self.server.as_deref(), &self.check).into()
    }

    /// Equal to [`Membership::key`] for its rows.
    pub fn key(&self) -> u64 {
        hash((self.server.as_deref(), &*self.check, &*self.path, &*self.kind))
    }
}

/// One row's part in a group.
#[derive(Clone, Copy)]
pub struct Membership<'a> {
    row: RowView<'a>,
    pub cause: Option<CauseKind>,
    pub path: &'a str,
    pub message: &'a str,
    /// The first failure that its cause explains.
    pub failure: &'a Failure,
}

impl Membership<'_> {
    pub fn kind(&self) -> &'static str {
        self.cause.map_or(self.failure.reason.word(), CauseKind::word)
    }

    pub fn key(&self) -> u64 {
        hash((self.row.server(), tool_name(self.row), self.path, self.kind()))
    }

    pub fn name(&self) -> GroupName {
        let (check, server) = (tool_name(self.row).into(), self.row.server().map(String::from));
        GroupName { check, server, path: self.path.into(), kind: self.kind().into() }
    }
}

/// The row's tool, without any arguments that the model put in its name.
pub fn tool_name(row: RowView<'_>) -> &str {
    let end = row.is_unknown_tool().then(|| row.name().find(['(', '{', '<', '"', ' ', '='])).flatten();
    end.filter(|end| *end > 0).map_or(row.name(), |end| &row.name()[..end])
}

/// A row may be in one group several times. A cause that shows only after another's repair makes no group.
pub fn memberships(row: RowView<'_>) -> impl Iterator<Item = Membership<'_>> {
    let verdict = row.verdict();
    let with_cause = verdict.causes.iter().filter_map(move |cause| {
        let failure = &verdict.failures[*cause.explains.first()?];
        Some(Membership { row, cause: Some(cause.kind), path: cause.general_path(), message: &cause.message, failure })
    });
    with_cause.chain(verdict.unexplained_failures().map(move |failure| Membership {
        row,
        cause: None,
        path: failure.general_path(),
        message: &failure.message,
        failure,
    }))
}
