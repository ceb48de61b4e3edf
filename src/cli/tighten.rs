//! `tighten`, which prints its proposals and may save them.

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::args::GateOptions;
use super::logs::Logs;
use super::output::{print, warn};
use super::paint;
use crate::parallel;
use crate::report::{self, Values};
use crate::review::record::schema_name;
use crate::review::tighten::{CallsByTool, Proposal, propose};
use crate::store::Store;
use crate::text::{counted, io_error_text};

pub fn run(paths: &[PathBuf], gate: &GateOptions, folder: Option<&Path>) -> Result<u8> {
    Logs::read(paths, gate, false)?.report(|selection| {
        let (mut proposals, store) = (Vec::new(), selection.store);
        let mut by_tool = CallsByTool::default();
        selection.for_each(|row| by_tool.add(row));
        let Ok(()) = parallel::in_order::<_, Infallible>(
            by_tool.tools.len(),
            1,
            |tool| (by_tool.tools[tool.start].first_row(), propose(&by_tool.tools[tool.start])),
            |(first_row, proposal)| {
                let tool = first_row.filter(|_| proposal.is_none()).map(|row| store.row(row).label());
                warn(tool.map(|tool| format!("no call to `{tool}` passes, so it gets no proposal")));
                proposals.extend(proposal);
                Ok(())
            },
        );
        ensure!(
            !proposals.is_empty(),
            "there is no passing call to learn from. Give a log with calls, or a wider --filter"
        );
        folder.map(|folder| save(&proposals, store, folder)).transpose()?;
        print(Values::Masked, |out| {
            proposals
                .iter()
                .try_for_each(|proposal| report::tighten::text(proposal, store, out, paint(&io::stdout())))?;
            match folder.map(Path::display) {
                Some(folder) => writeln!(
                    out,
                    "wrote {} to {folder}. Use them with --schema {folder}",
                    counted(proposals.len(), "schema")
                ),
                None => writeln!(out, "nothing was written. Save these schemas with --out FOLDER"),
            }
        })?;
        Ok(0)
    })
}

/// Writes no file unless all of them are new.
fn save(proposals: &[Proposal], store: &Store, folder: &Path) -> Result<()> {
    let mut files: Vec<(PathBuf, Value)> = Vec::new();
    for proposal in proposals {
        let (stem, content) = as_file(proposal, proposals, store);
        let is_taken = |path: &PathBuf| files.iter().any(|(other, _)| other == path);
        let mut names =
            (1..).map(|number| if number == 1 { format!("{stem}.json") } else { format!("{stem}-{number}.json") });
        files.extend(names.find_map(|name| Some(folder.join(name)).filter(|path| !is_taken(path))).zip(Some(content)));
    }
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        bail!("{} exists, and tighten never overwrites a file. Name a new folder with --out", path.display());
    }
    let failed = |path: &Path, error: io::Error| anyhow!("cannot write {}: {}", path.display(), io_error_text(&error));
    std::fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    files.iter().try_for_each(|(path, content)| {
        std::fs::File::create_new(path)
            .and_then(|mut file| writeln!(file, "{content:#}"))
            .map_err(|error| failed(path, error))
    })
}

/// A file's name without its ending, and what it holds. A bare schema is bound by its file's name, so
/// a tool whose name cannot be that gets a whole definition.
fn as_file(proposal: &Proposal, all: &[Proposal], store: &Store) -> (String, Value) {
    let (row, schema) = (store.row(proposal.row), proposal.schema.clone());
    let safe = |name: &str| {
        name.replace(|each: char| !each.is_ascii_alphanumeric() && !"_-".contains(each), "_")
            .chars()
            .take(100)
            .collect::<String>()
    };
    let has_namesake =
        all.iter().filter(|other| store.row(other.row).name().eq_ignore_ascii_case(row.name())).nth(1).is_some();
    let is_own_name =
        safe(row.name()) == row.name() && !row.name().is_empty() && !row.name().eq_ignore_ascii_case("card");
    if row.is_card() || (is_own_name && !has_namesake) {
        return (row.name().into(), schema);
    }
    let field = schema_name(row);
    let server = row.server().filter(|_| has_namesake);
    (format!("tool-{}", safe(&row.label())), json!({ "name": row.name(), "namespace": server, field: schema }))
}
