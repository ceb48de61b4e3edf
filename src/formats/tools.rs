//! Tool definitions and output formats, in the shape of any API. Logs and schema files share them.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::json::{Document, Node};
use crate::schema::providers::Provider;
use crate::schema::{SchemaRegistry, ToolDefinition, ToolKind, ToolSchemas, ToolSet, examples_in};

/// A tool's definition as it was written, or a reference to a tool, which has no schema.
pub struct WrittenTool<'a> {
    pub kind: ToolKind,
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub input_schema: Option<Node<'a>>,
    /// False if it has none, or one only because it names no parameters.
    pub has_own_schema: bool,
    pub output_schema: Option<Node<'a>>,
    pub is_deferred: bool,
    pub is_async: bool,
    pub description: Node<'a>,
    /// The provider in whose shape it is.
    pub provider: Option<Provider>,
    /// Its index in the outermost list.
    pub position: usize,
}

/// The tools in a list of definitions, or in one.
pub fn written<'a>(list: Node<'a>, kind: ToolKind, namespace: &str) -> Vec<WrittenTool<'a>> {
    let mut tools = Vec::new();
    add(list, kind, namespace, &mut tools);
    tools
}

pub fn has_tool_search(list: Node) -> bool {
    list.elements().any(|tool| tool.get("type").str().starts_with("tool_search") || tool.get("name").is("ToolSearch"))
}

pub(super) fn tool_set(written: Vec<WrittenTool>, registry: &SchemaRegistry) -> ToolSet {
    // xAI writes a schema as JSON text.
    let add = |schema: Node| match schema.string().map(Document::parse_record) {
        Some(Ok(parsed)) => registry.add(parsed.root()),
        _ => registry.add(schema),
    };
    let definition = |tool: WrittenTool| ToolDefinition {
        schemas: ToolSchemas {
            input: tool.input_schema.map(add),
            output: tool.output_schema.map(add),
            is_async: tool.is_async,
            description_hash: crate::text::hash(tool.description.str()) as u16,
        },
        is_deferred: tool.is_deferred,
        provider: tool.provider,
        position: tool.position,
        examples: tool.input_schema.map(examples_in).unwrap_or_default().into(),
        ..ToolDefinition::named(tool.kind, &tool.namespace, &tool.name)
    };
    ToolSet { tools: written.into_iter().map(definition).collect(), ..ToolSet::default() }
}

fn add<'a>(definition: Node<'a>, kind: ToolKind, namespace: &str, out: &mut Vec<WrittenTool<'a>>) {
    static NO_PARAMETERS: LazyLock<Document> = LazyLock::new(|| {
        Document::parse(r#"{"type":"object","properties":{},"additionalProperties":false}"#)
            .expect("the text is fixed and valid")
    });
    for (position, element) in definition.elements().enumerate() {
        let first = out.len();
        add(element, kind, namespace, out);
        out[first..].iter_mut().for_each(|tool| tool.position = position);
    }
    let [tag, name, inner, function, custom, nested] =
        definition.fields(["type", "name", "tools", "function", "custom", "definition"]);
    if inner.is_array() && name.is_string() {
        return add(inner, kind, &name.str(), out);
    }
    let [declarations, snake_declarations, spec] =
        definition.fields(["functionDeclarations", "function_declarations", "toolSpec"]);
    if declarations.filled_or(snake_declarations).is_array() {
        let first = out.len();
        add(declarations.filled_or(snake_declarations), kind, namespace, out);
        for tool in &mut out[first..] {
            tool.provider = tool.provider.or(tool.has_own_schema.then_some(Provider::Gemini));
            tool.input_schema.get_or_insert(NO_PARAMETERS.root());
        }
        return;
    }
    let nested = nested.or(spec);
    if nested.is_object() {
        return add(nested, kind, namespace, out);
    }
    let body = [function, custom].into_iter().find(|body| body.get("name").is_filled()).unwrap_or(definition);
    let [name, own_namespace, parameters, deferred, is_async, dumped_async] =
        body.fields(["name", "namespace", "parameters", "defer_loading", "async", "async_"]);
    let Some(name) = name.string().or_else(|| tag.is("tool_search").then(|| tag.str())) else { return };
    let [json_schema, snake_json_schema] = body.fields(["parametersJsonSchema", "parameters_json_schema"]);
    let parameters = [json_schema, snake_json_schema].into_iter().find(|schema| schema.is_set()).unwrap_or(parameters);
    let parameters = parameters.or(input_schema(body)).or(input_schema(body.get("schema")));
    let takes_none = || tag.is("function").then(|| NO_PARAMETERS.root());
    let own_schema = Some(parameters).filter(|schema| schema.is_set() && !schema.is(""));
    out.push(WrittenTool {
        kind,
        namespace: own_namespace.string().filter(|own| !own.is_empty()).unwrap_or_else(|| namespace.to_owned().into()),
        name,
        input_schema: own_schema.or_else(takes_none),
        has_own_schema: own_schema.is_some(),
        output_schema: Some(body.get("output_schema").or(body.get("outputSchema"))).filter(|schema| schema.is_filled()),
        is_deferred: deferred.boolean() == Some(true),
        provider: own_schema.and_then(|_| provider_of(definition, body, kind)),
        description: body.get("description"),
        position: 0,
        is_async: is_async.or(dumped_async).boolean() == Some(true),
    });
}

/// `body` is the part of the definition that has its name.
fn provider_of(definition: Node, body: Node, kind: ToolKind) -> Option<Provider> {
    let [strict, snake, camel, json_schema, snake_json_schema] =
        body.fields(["strict", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"]);
    let by_mode = |plain, strict_mode| Some(if strict.boolean() == Some(true) { strict_mode } else { plain });
    match definition.get("type").is("function") {
        _ if camel.get("json").is_set() => by_mode(Provider::Bedrock, Provider::BedrockStrict),
        _ if kind == ToolKind::Mcp => camel.is_set().then_some(Provider::Mcp),
        _ if snake.is_set() => by_mode(Provider::Anthropic, Provider::AnthropicStrict),
        _ if json_schema.is_set() || snake_json_schema.is_set() => Some(Provider::GeminiJsonSchema),
        true if !strict.is_set() && !definition.get("function").is_set() => Some(Provider::OpenaiResponses),
        true => by_mode(Provider::Openai, Provider::OpenaiStrict),
        false => None,
    }
}

/// The provider whose strict rules an output format is under.
pub fn card_provider(format: Node) -> Option<Provider> {
    let [strict, name, schema] = format.get("json_schema").or(format).fields(["strict", "name", "schema"]);
    let is_anthropics = format.get("type").is("json_schema")
        && schema.is_set()
        && !name.exists()
        && !format.get("json_schema").exists();
    if strict.boolean() == Some(true) {
        Some(Provider::OpenaiStrict)
    } else {
        is_anthropics.then_some(Provider::AnthropicStrict)
    }
}

/// The set of tools that some references select.
pub(super) fn references<'a>(references: impl Iterator<Item = Node<'a>>) -> ToolSet {
    let selected = |reference: Node| {
        let [tag, name, namespace, label, server] =
            reference.fields(["type", "name", "namespace", "server_label", "server_name"]);
        let (kind, namespace, name) = match label.or(server) {
            server if server.is_filled() => (ToolKind::Mcp, server.str(), name.str()),
            _ if tag.is("namespace") => (ToolKind::Function, name.str(), "".into()),
            _ => (ToolKind::Function, namespace.str(), name.or(tag).str()),
        };
        ToolDefinition::named(kind, &namespace, &name)
    };
    ToolSet { tools: references.map(selected).collect(), ..ToolSet::default() }
}

fn input_schema(tool: Node) -> Node {
    let [snake, camel] = tool.fields(["input_schema", "inputSchema"]);
    // Bedrock puts the schema one level down.
    snake.or(camel.get("json")).or(camel)
}

/// The schema inside an output format or a `{name, strict, schema}` wrapper.
pub fn card_schema(format: Node) -> Option<Node> {
    // Python's model_dump() writes `schema` as `schema_`.
    let [schema, dumped] = format.get("json_schema").or(format).fields(["schema", "schema_"]);
    let is_unused = format.get("type").is("text") || format.get("type").is("json_object") && !schema.is_filled();
    Some(schema.or(dumped)).filter(|schema| !is_unused && (schema.is_object() || schema.boolean().is_some()))
}

/// What a schema file declares, if it is anything but a bare schema.
pub struct Declared<'a> {
    pub tools: Node<'a>,
    pub kind: ToolKind,
    pub card: Option<Node<'a>>,
    /// Whether the list is all that a request offered. A session's snapshot leaves out the tool search.
    pub is_complete: bool,
}

/// Finds the tools and card in a definition, a list of them, an agent, a session, a request or a `tools/list` reply.
pub fn declared(file: Node) -> Option<Declared> {
    let holder = ["session", "agent", "result"]
        .iter()
        .fold(file, |holder, key| Some(holder.get(key)).filter(|inner| inner.is_object()).unwrap_or(holder));
    let [tools, functions, text, response_format, output_config] =
        holder.fields(["tools", "functions", "text", "response_format", "output_config"]);
    let card = card_schema(text.get("format").or(response_format).or(output_config.get("format")));
    let is_definition = |node: Node| {
        let body = node.get("function").or(node);
        body.get("name").is_string()
            && (body.get("parameters").or(input_schema(body)).is_set() || node.get("type").is("function"))
    };
    let is_geminis = |node: Node| node.get("functionDeclarations").or(node.get("function_declarations")).is_array();
    let tools =
        [file, tools, functions].into_iter().find(|list| list.is_array() || is_definition(*list) || is_geminis(*list));
    let is_mcp = tools.is_some_and(|list| list.first().or(list).get("inputSchema").is_set());
    let is_snapshot = file.get("required_actions").or(file.get("session")).is_set();
    (tools.is_some() || card.is_some()).then(|| Declared {
        tools: tools.unwrap_or(Node::MISSING),
        kind: if is_mcp { ToolKind::Mcp } else { ToolKind::Function },
        card,
        is_complete: !is_snapshot && tools.is_some_and(Node::is_array),
    })
}
