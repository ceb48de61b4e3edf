//! A JSON text flattened into the lines of its indented form.

use std::borrow::Cow;

use super::{Document, Kind, Node, pointer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A scalar, an empty container, or a short list of scalars.
    Whole,
    Open,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub part: Part,
    pub depth: u8,
    pub comma: bool,
    /// The line that opens the container that holds this value.
    pub parent: Option<u32>,
    /// The other end of a container; the line itself for a whole value.
    pub partner: u32,
    key: Option<u32>,
    value: u32,
}

#[derive(Debug)]
pub struct Outline {
    document: Document,
    pub lines: Vec<Line>,
}

impl Outline {
    /// With `inline_lists`, a short array of scalars such as an `enum` stays on one line.
    pub fn new(document: Document, inline_lists: bool) -> Self {
        let mut lines = Vec::new();
        let root = Line { part: Part::Whole, depth: 0, comma: false, parent: None, partner: 0, key: None, value: 0 };
        flatten(document.root(), root, inline_lists, &mut lines);
        Self { document, lines }
    }

    pub fn root(&self) -> Node<'_> {
        self.document.root()
    }

    pub fn key(&self, line: usize) -> Node<'_> {
        self.lines[line].key.map_or(Node::MISSING, |key| self.document.node(key))
    }

    pub fn value(&self, line: usize) -> Node<'_> {
        self.document.node(self.lines[line].value)
    }

    /// The first line of the value that this line belongs to.
    pub fn opening(&self, line: usize) -> usize {
        line.min(self.lines[line].partner as usize)
    }

    /// The first line of each value directly inside the container that opens at `line`.
    pub fn children(&self, line: usize) -> impl Iterator<Item = usize> {
        let end = self.lines[line].partner as usize;
        let inside = move |child: usize| (child < end).then_some(child);
        std::iter::successors(inside(line + 1), move |child| inside(self.lines[*child].partner as usize + 1))
    }

    pub fn pointer(&self, line: usize) -> String {
        let line = self.opening(line);
        let Some(parent) = self.lines[line].parent.map(|parent| parent as usize) else {
            return String::new();
        };
        let index = || Cow::Owned(self.children(parent).take_while(|child| *child < line).count().to_string());
        pointer::join(&self.pointer(parent), &self.key(line).string().unwrap_or_else(index))
    }

    /// Calls `visit` with the pointer and first line of the value at `line`, and of each inside it.
    pub fn walk(&self, line: usize, path: &mut String, visit: &mut impl FnMut(&str, usize)) {
        visit(path, line);
        let length = path.len();
        for (index, child) in self.children(line).enumerate() {
            pointer::push(path, &self.key(child).string().unwrap_or_else(|| index.to_string().into()));
            self.walk(child, path, visit);
            path.truncate(length);
        }
    }

    /// The line of the value at `path`, or else `Err` with that of the deepest value on the way to it.
    pub fn find(&self, path: &str) -> Result<usize, usize> {
        pointer::segments(path).try_fold(0, |line, segment| {
            let child = match self.value(line).kind() {
                Kind::Array => segment.parse().ok().and_then(|index| self.children(line).nth(index)),
                _ => self.children(line).filter(|child| self.key(*child).is(&segment)).last(),
            };
            child.ok_or(line)
        })
    }
}

fn flatten(node: Node, line: Line, inline_lists: bool, lines: &mut Vec<Line>) {
    let at = lines.len() as u32;
    let line = Line { value: node.index(), partner: at, ..line };
    lines.push(line);
    let members = node.members().map(|(key, value)| (Some(key.index()), value));
    let mut children = members.chain(node.elements().map(|element| (None, element))).peekable();
    let is_short_list = || {
        let mut elements = node.elements();
        node.is_array()
            && elements.clone().nth(12).is_none()
            && elements.all(|item| !item.is_object() && !item.is_array())
    };
    if children.peek().is_none() || (inline_lists && is_short_list()) {
        return;
    }
    while let Some((key, value)) = children.next() {
        let child = Line { depth: line.depth + 1, comma: children.peek().is_some(), parent: Some(at), key, ..line };
        flatten(value, child, inline_lists, lines);
    }
    lines[at as usize] = Line { part: Part::Open, comma: false, partner: lines.len() as u32, ..line };
    lines.push(Line { part: Part::Close, key: None, ..line });
}
