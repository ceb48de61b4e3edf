//! Tool definitions and output formats, in the shape of any API. Logs and schema files share them.

use std::sync::LazyLock;

use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::json::{Document, Node};
use crate::schema::{Role, Schema, Table, Tool};

/// A table lives as long as the process, and each distinct one is kept once.
pub(super) fn interned(key: u64, list: Node, role: Role, qualifier: &str) -> &'static Table {
    static TABLES: LazyLock<Mutex<HashMap<u64, &'static Table>>> = LazyLock::new(Mutex::default);
    TABLES.lock().entry(key).or_insert_with(|| Box::leak(Box::new(table(list, role, qualifier, &Schema::from_log))))
}

/// The table of a list of definitions, or of one.
pub fn table(list: Node, role: Role, qualifier: &str, schema: &dyn Fn(Node) -> &'static Schema) -> Table {
    let mut tools = Vec::new();
    add(list, role, qualifier, schema, &mut tools);
    let is_search = |tool: Node| tool.get("type").str().starts_with("tool_search") || tool.get("name").is("ToolSearch");
    Table::new(tools, list.elements().any(is_search))
}

fn add(definition: Node, role: Role, qualifier: &str, schema: &dyn Fn(Node) -> &'static Schema, out: &mut Vec<Tool>) {
    static NO_PARAMETERS: LazyLock<Document> = LazyLock::new(|| {
        Document::parse(r#"{"type":"object","properties":{},"additionalProperties":false}"#)
            .expect("the text is fixed and valid")
    });
    for element in definition.elements() {
        add(element, role, qualifier, schema, out);
    }
    let [kind, name, inner, function, custom, nested] =
        definition.fields(["type", "name", "tools", "function", "custom", "definition"]);
    if inner.is_array() && name.is_string() {
        return add(inner, role, &name.str(), schema, out);
    }
    let body = [function, custom, nested].into_iter().find(|body| body.is_object()).unwrap_or(definition);
    let [name, parameters, deferred, detached, dumped] =
        body.fields(["name", "parameters", "defer_loading", "async", "async_"]);
    let parameters = parameters.or(input_schema(body)).or(input_schema(body.get("schema")));
    let Some(name) = name.string().or_else(|| (kind.is("tool_search") && parameters.is_set()).then(|| kind.str()))
    else {
        return;
    };
    let parameters = match parameters.is_set() {
        true => Some(parameters),
        false => kind.is("function").then(|| NO_PARAMETERS.root()),
    };
    let (deferred, detached) = (deferred.boolean() == Some(true), detached.or(dumped).boolean() == Some(true));
    out.push(Tool {
        role,
        qualifier: qualifier.into(),
        name: name.into_owned(),
        schema: parameters.map(schema),
        deferred,
        detached,
    });
}

fn input_schema(tool: Node) -> Node {
    let [snake, camel] = tool.fields(["input_schema", "inputSchema"]);
    snake.or(camel)
}

/// The schema inside an output format or a `{name, strict, schema}` wrapper.
pub fn card_schema(format: Node) -> Option<Node> {
    // Python's model_dump() writes `schema` as `schema_`.
    let [schema, dumped] = format.get("json_schema").or(format).fields(["schema", "schema_"]);
    Some(schema.or(dumped)).filter(|schema| schema.is_object() || schema.boolean().is_some())
}

/// What a schema file declares, if it is anything but a bare schema.
pub struct Declared<'a> {
    pub tools: Node<'a>,
    pub role: Role,
    pub card: Option<Node<'a>>,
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
    let tools = [file, tools, functions].into_iter().find(|list| list.is_array() || is_definition(*list));
    let role = if tools.is_some_and(|list| list.first().or(list).get("inputSchema").is_set()) {
        Role::Mcp
    } else {
        Role::Function
    };
    (tools.is_some() || card.is_some()).then(|| Declared { tools: tools.unwrap_or(Node::MISSING), role, card })
}
