//! Decides which base-URL variables lead to the proxy. It never changes where a request would have gone.

use hashbrown::HashMap;
use reqwest::Url;

/// Each variable, and where its SDKs go without it. One with no default is redirected only if it is set.
const VARIABLES: [(&str, Option<&str>); 14] = [
    ("OPENAI_BASE_URL", Some("https://api.openai.com/v1")),
    ("ANTHROPIC_BASE_URL", Some("https://api.anthropic.com")),
    ("GOOGLE_GEMINI_BASE_URL", Some("https://generativelanguage.googleapis.com")),
    ("OLLAMA_HOST", Some("http://127.0.0.1:11434")),
    ("OPENAI_API_BASE", None),
    ("OPENAI_WEBSOCKET_BASE_URL", None),
    ("AZURE_OPENAI_ENDPOINT", None),
    ("AZURE_API_BASE", None),
    ("ANTHROPIC_API_URL", None),
    ("ANTHROPIC_API_BASE", None),
    ("GOOGLE_VERTEX_BASE_URL", None),
    ("GEMINI_API_BASE", None),
    ("OLLAMA_BASE_URL", None),
    ("OLLAMA_API_BASE", None),
];

#[derive(Default)]
pub struct Environment {
    own: HashMap<String, String>,
    /// From `.env` files. A loader leaves a variable alone if it is set, so ours would hide these.
    in_files: HashMap<String, String>,
}

impl Environment {
    pub fn of_this_process() -> Self {
        let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let files = [".env", ".env.local"].into_iter().filter_map(|name| dotenvy::from_filename_iter(name).ok());
        // A folder of that name, such as a virtual environment, gives the same error for ever.
        let lines = files.flat_map(|file| file.take_while(|line| !matches!(line, Err(dotenvy::Error::Io(_)))));
        Self { own: own.collect(), in_files: lines.flatten().collect() }
    }

    fn get(&self, name: &str) -> Option<&str> {
        [&self.own, &self.in_files]
            .into_iter()
            .find_map(|values| values.get(name).filter(|value| !value.is_empty()))
            .map(|value| value.trim())
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        self.own.keys().chain(self.in_files.keys()).any(|name| name.starts_with(prefix))
    }
}

pub struct Base {
    pub variable: &'static str,
    pub url: Url,
    /// Vercel's SDK takes Anthropic's variable to end in `/v1`, and Anthropic's own does not.
    pub may_lack_version: bool,
}

impl Base {
    /// The same URL on the proxy.
    pub fn through(&self, port: u16) -> String {
        let url = &self.url;
        let scheme = if url.scheme().starts_with("ws") { "ws" } else { "http" };
        let user = url.authority().rsplit_once('@').map_or(String::new(), |(user, _)| format!("{user}@"));
        let path = if url.path() == "/" { "" } else { url.path() };
        let query = url.query().map_or(String::new(), |query| format!("?{query}"));
        format!("{scheme}://{user}127.0.0.1:{port}{path}{query}")
    }
}

#[derive(Default)]
pub struct Plan {
    pub bases: Vec<Base>,
    pub other_variables: Vec<(&'static str, String)>,
    /// What the user should know before the command starts.
    pub notes: Vec<String>,
}

/// `program` is the name of the command.
pub fn plan(program: &str, environment: &Environment) -> Plan {
    let mut plan = Plan::default();
    for (variable, default) in VARIABLES {
        let given = environment.get(variable);
        if let (None, Some(why)) = (given, why_no_default(variable, program, environment)) {
            plan.notes.push(format!("{variable} is left unset, since {why}. Set it to record what goes there"));
            continue;
        }
        let Some(value) = given.or(default) else { continue };
        let Some(url) = parse(variable, value) else {
            plan.notes.push(format!("{variable} is not an HTTP URL, so what goes there is not recorded"));
            continue;
        };
        if given.is_some() && environment.own.get(variable).is_none_or(String::is_empty) {
            plan.notes.push(format!("{variable} is taken from a .env file"));
        }
        let may_lack_version = variable == "ANTHROPIC_BASE_URL" && given.is_none();
        plan.bases.push(Base { variable, url, may_lack_version });
    }
    // Claude Code turns its tool search off behind any host but Anthropic's.
    if environment.get("ANTHROPIC_BASE_URL").or(environment.get("ENABLE_TOOL_SEARCH")).is_none() {
        plan.other_variables.push(("ENABLE_TOOL_SEARCH", "true".into()));
    }
    for (name, other) in [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")] {
        let hosts = match environment.get(name).or(environment.get(other)) {
            Some("*") => "*".into(),
            Some(hosts) => format!("{hosts},127.0.0.1"),
            None => "127.0.0.1".into(),
        };
        plan.other_variables.push((name, hosts));
    }
    plan
}

/// Why setting a variable to its default would change what some application does.
fn why_no_default(variable: &str, program: &str, environment: &Environment) -> Option<&'static str> {
    match variable {
        "OPENAI_BASE_URL" if environment.get("OPENAI_API_BASE").is_some() => {
            Some("LiteLLM would prefer it to OPENAI_API_BASE")
        }
        "OPENAI_BASE_URL" if environment.has_prefix("AZURE_OPENAI_") => {
            Some("Node's Azure client would prefer it to Azure")
        }
        "GOOGLE_GEMINI_BASE_URL" if program == "gemini" => Some("Gemini CLI would change how it signs in"),
        "GOOGLE_GEMINI_BASE_URL" if environment.get("GOOGLE_GENAI_USE_VERTEXAI").is_some() => Some("Vertex is in use"),
        _ => None,
    }
}

fn parse(variable: &str, value: &str) -> Option<Url> {
    let url = match value.contains("://") {
        // Ollama takes a bare host, on its own port unless that is given.
        false if variable == "OLLAMA_HOST" => {
            let has_port = value.split('/').next()?.rsplit(']').next()?.contains(':');
            let mut url =
                Url::parse(&format!("http://{}{value}", if value.starts_with(':') { "127.0.0.1" } else { "" })).ok()?;
            url.set_port(if has_port { url.port() } else { Some(11434) }).ok()?;
            url
        }
        _ => Url::parse(value).ok()?,
    };
    matches!(url.scheme(), "http" | "https" | "ws" | "wss").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(pairs: &[(&str, &str)]) -> HashMap<String, String> {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    /// A variable's upstream and its new value.
    fn redirect(own: &[(&str, &str)], in_files: &[(&str, &str)], variable: &str) -> Option<String> {
        let plan = plan("python", &Environment { own: map(own), in_files: map(in_files) });
        plan.bases.iter().find(|base| base.variable == variable).map(|base| format!("{} {}", base.url, base.through(9)))
    }

    #[test]
    fn with_nothing_set_each_provider_has_its_own_default() {
        let bases = plan("python", &Environment::default()).bases;
        assert_eq!(
            bases.iter().map(|base| format!("{} {} {}", base.variable, base.url, base.through(9))).collect::<Vec<_>>(),
            [
                "OPENAI_BASE_URL https://api.openai.com/v1 http://127.0.0.1:9/v1",
                "ANTHROPIC_BASE_URL https://api.anthropic.com/ http://127.0.0.1:9",
                "GOOGLE_GEMINI_BASE_URL https://generativelanguage.googleapis.com/ http://127.0.0.1:9",
                "OLLAMA_HOST http://127.0.0.1:11434/ http://127.0.0.1:9",
            ]
        );
    }

    #[test]
    fn an_earlier_value_is_the_upstream() {
        let table = [
            (
                "OPENAI_BASE_URL",
                "https://u:p@a.example/x/v1/?k=1",
                "https://u:p@a.example/x/v1/?k=1 http://u:p@127.0.0.1:9/x/v1/?k=1",
            ),
            ("OPENAI_WEBSOCKET_BASE_URL", "wss://a.example/v1", "wss://a.example/v1 ws://127.0.0.1:9/v1"),
            ("OLLAMA_HOST", "gpu", "http://gpu:11434/ http://127.0.0.1:9"),
            ("OLLAMA_HOST", ":8080", "http://127.0.0.1:8080/ http://127.0.0.1:9"),
        ];
        for (variable, value, wanted) in table {
            assert_eq!(redirect(&[(variable, value)], &[], variable).unwrap(), wanted);
            assert_eq!(redirect(&[(variable, "")], &[(variable, value)], variable).unwrap(), wanted);
        }
    }

    #[test]
    fn a_default_never_draws_requests_away_from_another_server() {
        for setting in
            [("AZURE_OPENAI_API_KEY", "k"), ("OPENAI_API_BASE", "http://a.example"), ("OPENAI_BASE_URL", "?")]
        {
            assert_eq!(redirect(&[setting], &[], "OPENAI_BASE_URL"), None);
        }
    }
}
