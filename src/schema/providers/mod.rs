//! What providers refuse or ignore in a schema. `table` has their rules, and `breaks` finds where one is broken.

mod breaks;
mod table;

use strum::{EnumString, IntoStaticStr};

use super::Schema;
use super::lint::{Level, LintFinding};

/// A service, in one of the ways that it takes a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Provider {
    Openai,
    OpenaiStrict,
    /// The Responses API, for a function that leaves `strict` out.
    OpenaiResponses,
    Anthropic,
    AnthropicStrict,
    /// The schema is in `parameters`.
    Gemini,
    /// The schema is in `parametersJsonSchema`.
    GeminiJsonSchema,
    Bedrock,
    BedrockStrict,
    Mcp,
}

impl Provider {
    /// Those that `lint --provider` takes.
    pub const CHOICES: [&str; 7] =
        ["openai", "openai-strict", "anthropic", "anthropic-strict", "gemini", "bedrock", "mcp"];

    fn title(self) -> &'static str {
        match self {
            Self::Openai | Self::OpenaiResponses => "OpenAI",
            Self::OpenaiStrict => "OpenAI's strict mode",
            Self::Anthropic => "Anthropic",
            Self::AnthropicStrict => "Anthropic's strict mode",
            Self::Gemini | Self::GeminiJsonSchema => "Gemini",
            Self::Bedrock => "Bedrock",
            Self::BedrockStrict => "Bedrock's strict mode",
            Self::Mcp => "MCP",
        }
    }

    /// The provider whose rules hold in this mode too.
    fn base(self) -> Self {
        match self {
            Self::OpenaiStrict | Self::OpenaiResponses => Self::Openai,
            Self::AnthropicStrict => Self::Anthropic,
            Self::BedrockStrict => Self::Bedrock,
            other => other,
        }
    }

    /// Whether a request for this model may have gone to the provider itself, and not to a compatible server.
    pub fn may_serve(self, model: &str) -> bool {
        const OPEN_OR_OTHER: &[&str] = &[
            "/",
            ":",
            "phi",
            "mixtral",
            "codestral",
            "granite",
            "hermes",
            "nemotron",
            "sonar",
            "llama",
            "qwen",
            "mistral",
            "deepseek",
            "grok",
            "kimi",
            "glm",
            "gemma",
            "command",
            "minimax",
            "gpt-oss",
        ];
        let model = model.to_lowercase();
        let model = model.strip_prefix("ft:").map_or(&*model, |tuned| tuned.split(':').next().unwrap_or(tuned));
        let is_any = |names: &[&str]| names.iter().any(|name| model.contains(name));
        match self.base() {
            Self::Openai => !is_any(OPEN_OR_OTHER) && !is_any(&["claude", "gemini"]),
            Self::Anthropic => model.contains("claude") || !(is_any(OPEN_OR_OTHER) || is_any(&["gpt", "gemini"])),
            _ => true,
        }
    }
}

/// A schema as a provider gets it.
#[derive(Clone, Copy)]
pub struct DeclaredSchema<'a> {
    pub schema: &'a Schema,
    pub is_card: bool,
    /// The tool's name, if a definition gives it.
    pub name: Option<&'a str>,
    /// How many tools come before it in its list, and whether one of those has its name.
    pub tools_before: usize,
    pub is_name_taken: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Refuses,
    /// The sources disagree, or the rule is only a recommendation.
    MayRefuse,
    Ignores,
}

/// Whether a finding of the general rules is only about a form that Gemini's `parameters` have of their own.
pub fn is_about_geminis_own_form(finding: &LintFinding) -> bool {
    let keyword = crate::json::pointer::last(&finding.path);
    match finding.rule {
        "unknown-keyword" => keyword.contains('_') || matches!(&*keyword, "nullable" | "propertyOrdering" | "example"),
        "unknown-format" => ["enum", "int32", "int64", "float", "double"]
            .iter()
            .any(|format| finding.message.starts_with(&format!("\"{format}\""))),
        _ => false,
    }
}

/// `was_accepted` says that the service answered a request with this schema, which disproves any refusal.
pub fn findings(provider: Provider, declared: DeclaredSchema, was_accepted: bool) -> Vec<LintFinding> {
    let mut findings = Vec::new();
    // A provider's rules for any tool are not known to hold for a card.
    let applies = |owner: Provider| owner == provider || (owner == provider.base() && !declared.is_card);
    for rule in table::RULES.iter().filter(|rule| !was_accepted || rule.effect == Effect::Ignores) {
        let Some(owner) = rule.providers.iter().copied().find(|owner| applies(*owner)) else { continue };
        let (code, level, verb) = match rule.effect {
            Effect::Refuses => ("provider-refuses", Level::Error, "refuses "),
            Effect::MayRefuse => ("provider-refuses", Level::Advice, "may refuse "),
            Effect::Ignores => ("provider-ignores", Level::Advice, ""),
        };
        findings.extend(breaks::find(&rule.test, declared).into_iter().map(|(path, detail)| {
            let message = format!("{} {verb}{}", owner.title(), rule.what.replace("{}", &detail));
            LintFinding { level, ..LintFinding::overall(code, &path, message, rule.fix) }
        }));
    }
    findings
}
