//! Reads schema files, and the local files that they refer to.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use encoding_rs_io::DecodeReaderBytes;
use jsonschema::{Retrieve, Uri};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::normalize::normalize;
use crate::json::{Document, pointer};
use crate::source::paths::folder_of;
use crate::text::io_error_text;

/// A file's text, in the encoding of its byte-order mark or else UTF-8.
pub fn text_of(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = File::open(path).and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut text));
    read.map_err(|error| {
        anyhow!(
            "cannot read {}: {}. Check the path, and that the file is saved as UTF-8",
            path.display(),
            io_error_text(&error)
        )
    })?;
    Ok(text)
}

/// A JSON or YAML 1.2 file's value.
pub fn read_value(path: &Path) -> Result<Value> {
    let text = text_of(path)?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    // Broken JSON is often valid YAML that means something else, so a JSON file is never read as YAML.
    if extension == "json" || (extension != "yaml" && extension != "yml" && text.trim_start().starts_with(['{', '['])) {
        return Document::parse(text.as_str()).map(|document| document.root().to_value()).map_err(|fault| {
            let (line, column) = fault.position(&text);
            anyhow!("{}:{line}:{column}: this is not valid JSON: {}. Correct it there", path.display(), fault.kind)
        });
    }
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(&text, options)
        .map_err(|error| anyhow!("{}: this is not valid YAML: {error}", path.display()))
}

struct Fetched {
    address: String,
    file: PathBuf,
    value: Option<Value>,
}

/// Serves a schema file's `$ref`s from the disk, and remembers what it served.
#[derive(Clone)]
pub(super) struct Retriever {
    folder: PathBuf,
    base: String,
    /// The folder part of the schema's `$id`. What lies under it is looked for beside the file.
    id_folder: Option<String>,
    fetched: Arc<Mutex<Vec<Fetched>>>,
}

impl std::fmt::Debug for Retriever {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.base)
    }
}

impl Retriever {
    pub fn new(file: &Path, schema: &Value) -> Self {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');
        let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
        let slashed = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let base = format!("file:///{}", utf8_percent_encode(slashed.trim_start_matches('/'), RESERVED));
        let id_folder =
            schema["$id"].as_str().and_then(|id| id.rsplit_once('/')).map(|(folder, _)| format!("{folder}/"));
        Self { folder: folder_of(&file).into(), base, id_folder, fetched: Arc::default() }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.fetched.lock().iter().map(|fetched| fetched.file.clone()).collect()
    }

    fn label(&self, fetched: &Fetched) -> String {
        fetched.file.strip_prefix(&self.folder).unwrap_or(&fetched.file).to_string_lossy().into_owned()
    }

    /// Where each file lies in the bundle, with its address.
    pub fn addresses(&self) -> Vec<(String, String)> {
        let fetched = self.fetched.lock();
        let others =
            fetched.iter().map(|fetched| (pointer::join("/$defs", &self.label(fetched)), fetched.address.clone()));
        others.chain([(String::new(), self.base.clone())]).collect()
    }

    /// The schema with the files that it refers to under `$defs`, for reading. Validation uses the original.
    pub fn bundle(&self, schema: &Value) -> Option<Value> {
        let mut bundle = None;
        for fetched in self.fetched.lock().iter() {
            if let Some(value) = &fetched.value {
                let definitions = bundle.get_or_insert_with(|| schema.clone()).as_object_mut()?.entry("$defs");
                definitions
                    .or_insert_with(|| Value::Object(Default::default()))
                    .as_object_mut()?
                    .insert(self.label(fetched), value.clone());
            }
        }
        bundle
    }

    fn file_at(&self, address: &str) -> Option<PathBuf> {
        let decoded = |path: &str| PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy());
        let local = address.strip_prefix(if cfg!(windows) { "file:///" } else { "file://" }).map(decoded);
        local.or_else(|| Some(self.folder.join(decoded(address.strip_prefix(self.id_folder.as_ref()?)?))))
    }
}

impl Retrieve for Retriever {
    fn retrieve(&self, address: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let mut fetched = self.fetched.lock();
        if let Some(value) =
            fetched.iter().find(|known| known.address == address.as_str()).and_then(|known| known.value.clone())
        {
            return Ok(normalize(&value));
        }
        let file = self.file_at(address.as_str()).ok_or("only local files can be referred to")?;
        let value = read_value(&file);
        fetched.push(Fetched { address: address.to_string(), file, value: value.as_ref().ok().cloned() });
        Ok(normalize(&value?))
    }
}
