//! `lint`'s levels, options and providers.

use serde_json::{Value, json};

use crate::support::*;

fn holding(rule: Value) -> Value {
    json!({"type": "object", "properties": {"a": rule}, "required": ["a"], "additionalProperties": false})
}

/// The level and path of each provider finding.
fn provider_findings(name: &str, content: String, options: &str) -> Vec<String> {
    let command = format!("lint {name} --format jsonl --select provider-refuses,provider-ignores {options}");
    let findings = Folder::new().write(name, content).run(&command).json();
    findings.iter().map(|finding| format!("{} {}", finding["level"], finding["path"]).replace('"', "")).collect()
}

#[test]
fn each_provider_has_its_own_rules() {
    let recursive = holding(json!({"anyOf": [{"$ref": "#"}, {"type": "null"}]}));
    let table = [
        (holding(json!({"type": "array"})), "openai openai-strict gemini"),
        (holding(json!({"type": "string", "format": "uri"})), "openai-strict"),
        (holding(json!({"type": "integer", "minimum": 1})), "anthropic-strict"),
        (holding(json!({"type": "string", "pattern": "^(?!x)"})), "openai-strict anthropic-strict"),
        (holding(json!({"type": ["string", "null"]})), "gemini"),
        (recursive, "anthropic-strict gemini"),
        (holding(json!({"type": "string", "pattern": "^[(?!)a-z]+$"})), ""),
        (schema(), ""),
    ];
    for (schema, wanted) in table {
        let refuses_inside = |provider: &&str| {
            let findings = provider_findings("ship.json", schema.to_string(), &format!("--provider {provider}"));
            findings.iter().any(|finding| finding.starts_with("error /properties"))
        };
        let all = driftgate::schema::providers::Provider::CHOICES;
        assert_eq!(all.into_iter().filter(refuses_inside).collect::<Vec<_>>().join(" "), wanted, "{schema}");
    }
}

#[test]
fn a_logs_own_api_chooses_the_rules_unless_the_service_accepted_the_schema() {
    let request = |model: &str| {
        let tool =
            json!({"type": "function", "function": {"name": "ship", "parameters": holding(json!({"type": "array"}))}});
        json!({"model": model, "tools": [tool], "messages": [{"role": "user", "content": "go"}]})
    };
    let response = json!({"id": "c", "choices": [{"message": {"role": "assistant", "content": "hi"}}]});
    let in_log = |records: &[Value]| provider_findings("log", lines(records), "");
    assert_eq!(in_log(&[request("gpt-5")]), ["error /properties/a"]);
    assert_eq!(in_log(&[request("gpt-5"), response.clone()]), [""; 0]);
    let refusal = json!({"error": {"type": "invalid_request_error", "message": "Invalid schema"}});
    assert_eq!(in_log(&[request("gpt-5"), refusal, request("llama3"), response]), ["error /properties/a"]);
    assert_eq!(in_log(&[request("qwen3")]), [""; 0]);

    let format =
        json!({"type": "json_schema", "json_schema": {"name": "card", "strict": true, "schema": {"type": "object"}}});
    assert_eq!(in_log(&[with(request("gpt-5"), json!({"tools": [], "response_format": format}))]), ["error "]);
}

#[test]
fn errors_come_first_and_options_choose_what_fails() {
    let tool = json!({"name": "ship", "inputSchema": {"type": "object"}, "outputSchema": {"$ref": "#/$defs/gone"}});
    let folder = Folder::new();
    folder.write(
        "log",
        lines(&[
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
            json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}}),
        ]),
    );
    let run = folder.run("lint log");
    assert!(
        run.out.starts_with("error[dangling-ref] ship (output)") && run.out.contains("--> log:2 at /$ref"),
        "{}",
        run.out
    );
    let statuses = [
        "--fail-on error",
        "--ignore dangling-ref",
        "--ignore dangling-ref --fail-on error",
        "--select card-only",
        "--select nope",
    ]
    .map(|options| folder.run(&format!("lint log {options}")).status);
    assert_eq!(statuses, [1, 1, 0, 0, 2]);
}

#[test]
fn bedrock_and_gemini_are_known_by_their_own_shapes() {
    let tools = json!([{"toolSpec": {"name": "a.b", "inputSchema": {"json": schema()}}}]);
    let converse = json!({"modelId": "m", "messages": [{"role": "user", "content": [{"text": "go"}]}], "toolConfig": {"tools": tools}});
    assert_eq!(provider_findings("log", lines(&[converse]), ""), ["error "]);

    let declared =
        |field: &str, schema: Value| json!({"functionDeclarations": [{"name": "ship", field: schema}]}).to_string();
    assert_eq!(
        provider_findings("t.json", declared("parametersJsonSchema", holding(json!({}))), "--provider gemini"),
        [""; 0]
    );
    let own_form = declared("parameters", holding(json!({"type": "STRING", "min_length": 1, "nullable": true})));
    assert_eq!(Folder::new().write("t.json", own_form).run("lint t.json").status, 0);
    assert_eq!(provider_findings("ship.v1.json", schema().to_string(), "--provider openai"), [""; 0]);
}
