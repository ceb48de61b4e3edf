//! The example values in a schema that no real call would send by chance.

use std::sync::LazyLock;

use regex::Regex;

use crate::json::Node;

/// Those under `examples`, and those that a description introduces with "e.g." or the like.
pub fn examples_in(schema: Node) -> Vec<Box<str>> {
    static INTRODUCED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:[Ee]\.g\.|[Ee]xample|such as|like)[ ,:]+["'`]?([^ \n"'`,;()]{6,80})"#;
        Regex::new(pattern).expect("the pattern is fixed and valid")
    });
    let (mut examples, mut listed) = (Vec::<Box<str>>::new(), Vec::new());
    for (key, value) in schema.descendants().flat_map(Node::members) {
        let strings = || value.elements().chain([value]).filter_map(Node::string);
        if key.is("description") {
            let text = value.str();
            examples.extend(INTRODUCED.captures_iter(&text).map(|found| found[1].trim_end_matches('.').into()));
        } else if key.is("examples") || key.is("example") {
            examples.extend(strings().map(Box::from));
        } else if key.is("default") || key.is("enum") || key.is("const") {
            listed.push(value);
        }
    }
    // A default or an option is meant to be sent.
    examples.retain(|example| is_identifier(example) && !listed.iter().any(|value| value.raw().contains(&**example)));
    examples
}

/// An address, or something with many digits. A date or a version can be worked out, so it is none.
fn is_identifier(text: &str) -> bool {
    static WORKED_OUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:19|20)\d\d(?:[-/.]|$)|^(?:19|20)\d{6}$|\d[.:]\d").expect("the pattern is fixed and valid")
    });
    let is_address = text.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.'));
    (is_address || text.bytes().filter(u8::is_ascii_digit).count() >= 4)
        && !text.contains(' ')
        && !WORKED_OUT.is_match(text)
}
