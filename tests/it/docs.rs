//! The manual says what the program does.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use driftgate::gate::causes;
use driftgate::review::filter;
use driftgate::schema::lint;
use driftgate::store::findings;
use driftgate::tui::{keymap, theme};
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use crate::support::*;

#[track_caller]
fn assert_documented<T: AsRef<str>>(page: &str, before: &str, words: impl IntoIterator<Item = T>) {
    let text = read(&format!("docs/{page}.md"));
    words.into_iter().for_each(|word| {
        assert!(text.contains(&format!("{before}`{}", word.as_ref())), "{page}.md lacks {}", word.as_ref())
    });
}

#[test]
fn the_table_of_keys_is_the_keymap() {
    let row = |binding: &keymap::Binding| format!("| `{}` | {} |\n", binding.keys.join("` `"), binding.help);
    let table = format!("| --- | --- |\n{}\n", keymap::bindings().map(row).collect::<String>());
    assert!(read("docs/screen.md").contains(&table), "docs/screen.md should hold:\n{table}");
}

#[test]
fn every_name_has_its_place_in_the_manual() {
    assert_documented("causes", "| ", causes::kinds().chain(findings::codes()));
    assert_documented("commands", "| ", lint::NAMES);
    assert_documented(
        "commands",
        "",
        run_in(&root("samples"), "check --format jsonl shop.jsonl").json()[0].as_object().unwrap().keys(),
    );
    assert_documented("screen", "| ", filter::KEYS);
    assert_documented("themes", "", theme::ROLES.iter().chain(theme::BUILT_IN.iter().map(|(name, _)| name)));
}

fn pages() -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(root("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root("README.md")])
}

fn is_updating() -> bool {
    std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always")
}

/// Runs a page's `console` blocks in a copy of the samples, and returns the page with what they printed.
fn with_real_output(page: &str) -> String {
    let folder = Folder::new();
    assert!(Command::new("cp").arg("-R").arg(root("samples")).arg(folder.path("")).status().unwrap().success());
    let programs = Path::new(env!("CARGO_BIN_EXE_driftgate")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let (mut real, mut working_folder, mut is_console) = (String::new(), folder.path(""), false);
    for line in page.split_inclusive('\n') {
        is_console = line == "```console\n" || (is_console && line != "```\n");
        match line.strip_prefix("$ ").filter(|_| is_console) {
            Some(command) if let Some(inner) = command.strip_prefix("cd ") => {
                working_folder.push(inner.trim());
                real.push_str(line);
            }
            Some(command) => {
                let mut shell = assert_cmd::Command::new("sh");
                shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(&working_folder).env("PATH", &path);
                real.extend([line, &Run::of(shell.timeout(Duration::from_secs(120))).out]);
            }
            None if is_console && !line.starts_with("```") => {}
            None => real.push_str(line),
        }
    }
    real
}

/// With INSTA_UPDATE=always it writes the output into the pages.
#[test]
#[cfg(all(unix, feature = "record"))]
fn the_output_in_the_manual_is_the_real_output() {
    let mut commands = 0;
    for file in pages() {
        let page = std::fs::read_to_string(&file).unwrap();
        let real = with_real_output(&page);
        commands += page.matches("\n$ ").count();
        if page != real {
            assert!(is_updating(), "{} should be:\n{real}", file.display());
            std::fs::write(&file, real).unwrap();
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_command_on_the_samples_runs() {
    let text: String = pages().map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let is_report = |command: &&str| {
        ["check", "drift", "extract", "lint", "compare", "tighten", "repro"]
            .iter()
            .any(|name| command.starts_with(name))
            && command.contains("samples/")
    };
    let commands: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("driftgate ")).filter(is_report).collect();
    assert!(!commands.is_empty());
    for command in commands {
        let run = run_in(&root(""), command);
        assert!(run.status != 2 && !run.out.is_empty(), "{command}: {}", run.err);
    }
}

fn svg(buffer: &Buffer) -> String {
    const CELL: (usize, usize) = (9, 19);
    const MARGIN: usize = 12;
    let hex = |colour: Color| colour.to_string().to_lowercase();
    let (columns, page) = (usize::from(buffer.area.width), buffer.content.last().unwrap().bg);
    let (width, height) = (columns * CELL.0 + 2 * MARGIN, usize::from(buffer.area.height) * CELL.1 + 2 * MARGIN);
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"15\" font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{}\"/>\n",
        hex(page)
    );
    for (row, cells) in buffer.content.chunks(columns).enumerate() {
        let (mut x, y) = (MARGIN, MARGIN + row * CELL.1);
        // Each word is placed by itself, so that no font's spacing can shift the columns.
        let look = |cell: &Cell| (cell.fg, cell.bg, cell.modifier, cell.symbol() == " ", cell.symbol().is_ascii());
        for run in cells.chunk_by(|a, b| look(a) == look(b)) {
            let (text, length) = (run.iter().map(Cell::symbol).collect::<String>(), run.len() * CELL.0);
            if run[0].bg != page {
                _ = writeln!(
                    out,
                    "<rect x=\"{x}\" y=\"{y}\" width=\"{length}\" height=\"{}\" fill=\"{}\" shape-rendering=\"crispEdges\"/>",
                    CELL.1,
                    hex(run[0].bg)
                );
            }
            if !text.starts_with(' ') {
                let weight = if run[0].modifier.contains(Modifier::BOLD) { " font-weight=\"bold\"" } else { "" };
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                _ = writeln!(
                    out,
                    "<text x=\"{x}\" y=\"{}\" textLength=\"{length}\" fill=\"{}\"{weight}>{text}</text>",
                    y + 14,
                    hex(run[0].fg)
                );
            }
            x += length;
        }
    }
    out + "</svg>\n"
}

/// With INSTA_UPDATE=always it writes the picture, as insta does its snapshots.
#[test]
fn the_readmes_picture_is_the_real_screen() {
    let picture = svg(Screen::demo(132, 29, "dark").keys("nn").buffer());
    if is_updating() {
        std::fs::write(root("docs/screen.svg"), &picture).unwrap();
    }
    assert!(read("docs/screen.svg") == picture, "the screen has changed: run the tests with INSTA_UPDATE=always");
}
