//! What the inspector does to the world: the clipboard, new files and the editor.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail};
use crossterm::clipboard::CopyToClipboard;

use super::jobs::{Job, Slot};
use super::overlays::copy::CopyItem;

use crate::overrides::SchemaArgument;
use crate::review::catalogue::{Owner, Role};
use crate::schema::Schema;
use crate::secrets::MASK;
use crate::text::io_error_text;

pub enum Effect {
    /// A job, with its ticket.
    Run(u64, Job),
    Cancel(Slot),
    Copy(CopyItem),
    Save(CopyItem),
    SaveSchema(Owner, String),
    Edit(Edit),
    Suspend,
    Quit,
}

pub struct Edit {
    pub name: String,
    pub is_card: bool,
    pub schema: std::sync::Arc<Schema>,
}

fn mask_note(item: &CopyItem) -> &'static str {
    if item.text.contains(MASK) { ", with credentials masked" } else { "" }
}

/// The terminal does not say whether it took the text, so the message offers another way.
pub fn copy(item: &CopyItem) -> Result<String> {
    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(&item.text))?;
    Ok(format!("Copied the {}{}. If your terminal blocks that, s saves it", item.name, mask_note(item)))
}

pub fn save(item: &CopyItem) -> Result<String> {
    let extension = if item.text.starts_with(['{', '[']) { "json" } else { "txt" };
    let path = create(&format!("driftgate-{}", item.name), extension, &item.text)?;
    Ok(format!("Saved the {} to {}{}", item.name, path.display(), mask_note(item)))
}

pub fn save_schema(owner: &Owner, text: &str) -> Result<String> {
    let path = create(&owner.name, "schema.json", text)?.display().to_string();
    let option = match owner.role {
        Role::Card => format!("--card {path}"),
        _ => format!("--schema {}", shell_words::quote(&format!("{}={path}", owner.name))),
    };
    Ok(format!("Saved {path}. Use it with {option}"))
}

/// Writes a new file in the current folder that only its owner can read. It never replaces one.
fn create(stem: &str, extension: &str, text: &str) -> Result<PathBuf> {
    // A tool's name comes from the log, and may be anything.
    let stem: String = stem
        .chars()
        .take(64)
        .map(|character| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' })
        .collect();
    let stem = Some(stem.trim_start_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("tool");
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut number = 1;
    loop {
        let path = PathBuf::from(if number == 1 {
            format!("{stem}.{extension}")
        } else {
            format!("{stem}-{number}.{extension}")
        });
        let written = options.open(&path).and_then(|mut file| {
            writeln!(file, "{}", text.trim_end_matches('\n')).inspect_err(|_| _ = std::fs::remove_file(&path))
        });
        match written {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => bail!(
                "Cannot save {}: {}. Free some space, or start in a folder that you can write to",
                path.display(),
                io_error_text(&error)
            ),
        }
    }
}

impl Edit {
    /// The file to edit. A schema from the log is first saved to one, which must then be watched.
    pub fn file(&self) -> Result<(PathBuf, Option<SchemaArgument>)> {
        if let Some(file) = self.schema.file() {
            return Ok((file.into(), None));
        }
        let path = create(&self.name, "schema.json", &format!("{:#}", self.schema.document()))?;
        // As a file it could read other files, which a log must not be able to bring about.
        if self.schema.graph().leads_outside() {
            bail!(
                "Saved {}, but it refers to something outside itself. Read it, then give it with --schema",
                path.display()
            );
        }
        let spec = SchemaArgument {
            name: (!self.is_card).then(|| self.name.clone()),
            path: path.clone(),
            is_card: self.is_card,
        };
        Ok((path, Some(spec)))
    }
}

pub fn run_editor(file: &Path) -> Result<()> {
    let editor = ["EDITOR", "VISUAL"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|editor| !editor.trim().is_empty());
    let editor = editor.unwrap_or_else(|| if cfg!(windows) { "notepad".into() } else { "vi".into() });
    let words = shell_words::split(&editor).map_err(|error| anyhow!("$EDITOR cannot be read: {error}"))?;
    let (program, arguments) = words.split_first().ok_or_else(|| anyhow!("$EDITOR names no program"))?;
    // When the log is on standard input, the editor must get the terminal instead.
    let input = if io::stdin().is_terminal() {
        Stdio::inherit()
    } else {
        std::fs::File::open("/dev/tty").map_or(Stdio::null(), Stdio::from)
    };
    match Command::new(program).args(arguments).arg(file).stdin(input).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => bail!("{program} ended with {status}. {} is still watched", file.display()),
        Err(error) => bail!(
            "Cannot run {program}: {}. Set $EDITOR, or edit {} elsewhere: it is watched",
            io_error_text(&error),
            file.display()
        ),
    }
}
