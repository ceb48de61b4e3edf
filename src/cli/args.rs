//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::review::sides::By;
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
  driftgate compare before/ after/         see whether a fix worked
  driftgate tighten logs/ --out schemas/   propose tight schemas from real calls
  driftgate repro agent.jsonl              cut a failure down to a log that can be shared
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

    /// Take the usual options from this file, and not from driftgate.toml
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub config: Option<PathBuf>,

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
        #[command(flatten)]
        failure_options: FailureOptions,
        #[arg(long, value_enum, default_value_t)]
        format: CheckFormat,
    },
    /// Group failures by tool, cause and path
    #[command(after_help = "Example:\n  driftgate drift logs/ --by model")]
    Drift {
        #[command(flatten)]
        input: Input,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
        /// Set the rates side by side, the worst change first
        #[arg(long, value_enum)]
        by: Option<By>,
    },
    /// Say which failures became more or less common, or what new schemas would refuse
    #[command(
        after_help = "Examples:\n  driftgate compare monday/ tuesday/\n  driftgate compare logs/ --schema new-schemas/"
    )]
    Compare {
        /// A log or a folder
        #[arg(value_hint = ValueHint::AnyPath)]
        before: PathBuf,
        /// Another. Without it, BEFORE's own schemas are compared with those of --schema
        #[arg(value_hint = ValueHint::AnyPath)]
        after: Option<PathBuf>,
        #[command(flatten)]
        gate: GateOptions,
        #[arg(long, value_enum, default_value_t)]
        format: ReportFormat,
    },
    /// Propose a tight schema for each tool from its real calls
    #[command(after_help = "Example:\n  driftgate tighten logs/ --out schemas/")]
    Tighten {
        /// Files, folders, or - for standard input
        #[arg(value_name = "LOG", required = true, value_hint = ValueHint::AnyPath)]
        logs: Vec<PathBuf>,
        #[command(flatten)]
        gate: GateOptions,
        /// Save the schemas in this folder. No file is overwritten
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        out: Option<PathBuf>,
    },
    /// Print the first failed row as a small log that can be shared
    #[command(after_help = "Example:\n  driftgate repro agent.jsonl --filter gate:breach --format markdown")]
    Repro {
        /// Files, folders, or - for standard input
        #[arg(value_name = "LOG", required = true, value_hint = ValueHint::AnyPath)]
        logs: Vec<PathBuf>,
        #[command(flatten)]
        gate: GateOptions,
        /// Add the conversation before it
        #[arg(long)]
        context: bool,
        #[arg(long, value_enum, default_value_t)]
        format: ReproFormat,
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
        format: ReportFormat,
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

/// What decides whether `check` fails.
#[derive(Debug, Args)]
pub struct FailureOptions {
    /// Fail only on drift that is new since this baseline, or significantly more common
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub baseline: Option<PathBuf>,
    /// Record today's drift as a baseline, and print no report
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["baseline", "fail_on"])]
    pub write_baseline: Option<PathBuf>,
    /// Fail only if a row matches this filter, such as 'gate:breach'. Repeat it for alternatives
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    pub fail_on: Vec<String>,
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
    /// The lowest level of finding that gives exit status 1 [default: advice]
    #[arg(long, value_enum, value_name = "LEVEL")]
    pub fail_on: Option<FailOn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Error,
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
    Github,
    Sarif,
    Markdown,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Jsonl,
    Github,
    Sarif,
    Markdown,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum ReproFormat {
    #[default]
    Jsonl,
    Markdown,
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
