//! An unlinked temporary file that only grows. It is made when it is first written to.

use std::fs::File;
use std::io::{self, Write};

use positioned_io::ReadAt;

use crate::text::io_error_text;

/// Where some bytes are in the file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: usize,
}

#[derive(Default)]
pub(super) struct TempFile {
    file: Option<File>,
    length: u64,
    write_error: Option<String>,
}

impl TempFile {
    /// Why it takes no more bytes, so that they stay in memory.
    pub fn write_error(&self) -> Option<&str> {
        self.write_error.as_deref()
    }

    /// Once a write has failed, it always gives `None`.
    pub fn append(&mut self, bytes: &[u8]) -> Option<Extent> {
        if self.write_error.is_none()
            && let Err(error) = self.write(bytes)
        {
            self.write_error = Some(format!(
                "cannot write a temporary file in {}: {}. Rows are kept in memory instead; free some space there or set TMPDIR",
                std::env::temp_dir().display(),
                io_error_text(&error).split(" at path").next().unwrap_or_default()
            ));
        }
        let extent = Extent { offset: self.length, length: bytes.len() };
        self.length += bytes.len() as u64;
        self.write_error.is_none().then_some(extent)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        // On Windows, a read moves the file's cursor.
        io::Seek::seek(file, io::SeekFrom::Start(self.length))?;
        file.write_all(bytes)
    }

    /// The error is a message that is ready to show.
    pub fn read(&self, Extent { offset, length }: Extent) -> Result<Vec<u8>, String> {
        let (mut bytes, file) = (vec![0; length], self.file.as_ref().ok_or(io::ErrorKind::NotFound.into()));
        file.and_then(|file| file.read_exact_at(offset, &mut bytes)).map_err(|error| {
            format!(
                "cannot read rows back from the temporary file: {}. Set TMPDIR to a folder on a working disk",
                io_error_text(&error)
            )
        })?;
        Ok(bytes)
    }

    #[cfg(test)]
    pub fn lose_everything(&self) {
        self.file.as_ref().unwrap().set_len(0).unwrap();
    }
}
