//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::review::drift::By;
use crate::schema::lint;
use crate::schema::providers::Provider;

const EXAMPLES: &str = "\
Examples:
  driftgate --demo                         look around a built-in session
  driftgate record -- python app.py        record an application, with no change to it
  driftgate agent.jsonl                    inspect a log, and follow it as it grows
  my-agent | driftgate -                   the same, from a pipe
  driftgate check logs/ -s schemas/        fail a CI job on drift
  driftgate drift logs/ --by model         see what a model upgrade broke
  driftgate extract -p '$.arguments.amount' --format csv agent.jsonl
  driftgate lint schemas/                  find where schemas are too loose

Exit status:
  0  something was checked, and all of it passed
  1  a row failed, or a lint rule fired
  2  it could not run
  3  nothing failed, but a call is unchecked, a record is damaged, or nothing was checked";

const RECORD_EXAMPLES: &str = "\
Examples:
  driftgate record -- python app.py                           any language or framework
  driftgate record --mcp -o /tmp/mcp.jsonl -- SERVER ARG...   in place of the server's command in a client's settings
  driftgate record --listen 8080 --upstream https://example.com/mcp";

const GATE_EXAMPLE: &str = r#"Example:
  echo '{"name": "refund", "arguments": {"amount": "5"}}' | driftgate gate -s tools.json

Run the call only if the answer's `execute` is true. Otherwise send its `refusal` to the model."#;

/// Shows which tool calls in an LLM agent's log drifted from their JSON Schema, why, and whether the host ran them anyway.
#[derive(Debug, Parser)]
#[command(name = "driftgate", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Logs to inspect and follow: files, folders, or - for standard input
    #[arg(value_name = "LOG", value_hint = ValueHint::AnyPath)]
    pub logs: Vec<PathBuf>,

    /// Inspect a built-in synthetic session
    #[arg(long, conflicts_with = "logs")]
    pub demo: bool,

    /// default, dark, light, high-contrast, colour-blind, none, or a theme file
    #[arg(long, value_name = "NAME|PATH", env = "DRIFTGATE_THEME")]
    pub theme: Option<String>,

    /// Show credentials in reports, copies and saved files
    #[arg(long, global = true)]
    pub no_mask: bool,

    #[command(flatten)]
    pub gate: GateOptions,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Record an application's requests to its models, or an MCP server's traffic
    #[command(after_help = RECORD_EXAMPLES)]
    Record(RecordOptions),
    /// Print the verdicts, with no screen
    #[command(after_help = "Example:\n  driftgate check agent.jsonl --schema tools.json --format junit > report.xml")]
    Check {
        #[command(flatten)]
        input: Input,
        #[arg(long, value_enum, default_value_t)]
        format: CheckFormat,
    },
    /// Group failures by tool, path and reason
    #[command(after_help = "Example:\n  driftgate drift logs/ --by model")]
    Drift {
        #[command(flatten)]
        input: Input,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
        /// Set the rates side by side, largest change first
        #[arg(long, value_enum)]
        by: Option<By>,
    },
    /// Pull values out of every row with JSONPath
    #[command(
        after_help = "Example:\n  driftgate extract -p '$.arguments.amount' -p '$.result' --format csv agent.jsonl"
    )]
    Extract {
        /// A JSONPath (RFC 9535) on the row, its `arguments`, `parameters` and `output`. Repeatable
        #[arg(short, long = "path", value_name = "JSONPATH", required = true)]
        paths: Vec<String>,
        #[command(flatten)]
        input: Input,
        #[arg(long, value_enum, default_value_t)]
        format: ExtractFormat,
    },
    /// Say where schemas are broken, too loose, or refused by a provider
    #[command(after_help = "Example:\n  driftgate lint schemas/ agent.jsonl")]
    Lint {
        /// Schema files, logs, or folders of either
        #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        schemas: SchemaOptions,
        #[command(flatten)]
        rules: LintOptions,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
    },
    /// Validate calls for a host: one on each line of standard input, each answered at once
    #[command(after_help = GATE_EXAMPLE)]
    Gate {
        #[command(flatten)]
        schemas: SchemaOptions,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Debug, Args)]
pub struct LintOptions {
    /// Hold every schema to this provider's rules too. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Provider::CHOICES).try_map(|name| name.parse::<Provider>()))]
    pub provider: Vec<Provider>,
    /// Apply only these rules. Repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(lint::NAMES))]
    pub select: Vec<String>,
    /// Leave these rules out. Repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(lint::NAMES), hide_possible_values = true)]
    pub ignore: Vec<String>,
    /// The lowest level of finding that gives exit status 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t)]
    pub fail_on: FailOn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Error,
    #[default]
    Advice,
}

#[derive(Debug, Args)]
pub struct RecordOptions {
    /// Append to this log, instead of making a new dated one
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,

    /// The command is an MCP server on standard input and output
    #[arg(long, conflicts_with = "listen")]
    pub mcp: bool,

    /// Run no command, and be a proxy on this port of 127.0.0.1. With 0, any free port
    #[arg(long, value_name = "PORT", requires = "upstream", conflicts_with = "command")]
    pub listen: Option<u16>,

    /// Where that proxy forwards to
    #[arg(long, value_name = "URL", requires = "listen", conflicts_with = "command")]
    pub upstream: Option<String>,

    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", required_unless_present = "listen", trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct Input {
    /// Files, folders, or - for standard input
    #[arg(value_name = "LOG", required = true, value_hint = ValueHint::AnyPath)]
    pub logs: Vec<PathBuf>,

    #[command(flatten)]
    pub gate: GateOptions,

    /// Let unchecked calls through, so long as something else passed
    #[arg(long)]
    pub allow_unchecked: bool,
}

#[derive(Debug, Args)]
pub struct GateOptions {
    #[command(flatten)]
    pub schemas: SchemaOptions,

    /// Keep only the rows that match, such as 'gate:fail tool:refund_order'. Repeatable
    #[arg(long = "filter", value_name = "FILTER", allow_hyphen_values = true)]
    pub filters: Vec<String>,
}

#[derive(Debug, Args)]
pub struct SchemaOptions {
    /// A schema, a tool list or a folder of them, in JSON or YAML. It wins over the log's. NAME binds it to a tool or an MCP server. Repeatable
    #[arg(short, long = "schema", value_name = "[NAME=]PATH", value_hint = ValueHint::AnyPath)]
    pub schemas: Vec<PathBuf>,

    /// The final card's schema
    #[arg(long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    pub card: Option<PathBuf>,

    /// Do not assert `format` keywords
    #[arg(long)]
    pub no_formats: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum CheckFormat {
    #[default]
    Text,
    Jsonl,
    Junit,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Jsonl,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum ExtractFormat {
    #[default]
    Text,
    Jsonl,
    Csv,
}
