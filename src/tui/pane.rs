//! What a pane holds, and where its cursor is.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::diff_lines::DiffLines;
use super::keymap::Motion;
use super::styled::Styled;
use super::theme::StyleRole;
use crate::json::outline::{Outline, Part};
use crate::json::{Document, pointer};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
    /// How many items the last frame showed.
    pub page: usize,
    /// The next frame should bring `at` toward the middle.
    pub wants_centre: bool,
}

impl Cursor {
    pub fn apply(&mut self, motion: Motion, length: usize) {
        let last = length.saturating_sub(1);
        self.at = match motion {
            Motion::Lines(lines) => self.at.saturating_add_signed(lines).min(last),
            Motion::Pages(pages) => return self.scroll(pages * self.page.max(1) as isize, length),
            Motion::First => 0,
            Motion::Last => last,
        };
    }

    /// Moves the view and the cursor together.
    pub fn scroll(&mut self, lines: isize, length: usize) {
        self.top = self.top.saturating_add_signed(lines).min(length.saturating_sub(self.page.max(1)));
        self.apply(Motion::Lines(lines), length);
    }

    /// The next place after its own that is `wanted`, going round the end.
    pub fn next_where(&self, length: usize, forward: bool, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        (1..=length)
            .map(|step| (if forward { self.at + step } else { self.at + length - step }) % length)
            .find(|place| wanted(*place))
    }

    pub fn jump(&mut self, to: usize) {
        self.at = to;
        self.wants_centre = true;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Line(usize),
    /// A missing key: the line of its object, and its place among that object's ghosts.
    Ghost(usize, usize),
}

/// An outline with folds, the lines that fail, and ghosts for the keys that are missing.
pub struct Tree {
    pub outline: Outline,
    items: Vec<Item>,
    folded: HashSet<usize>,
    failing: HashSet<usize>,
    ghosts: BTreeMap<usize, Vec<String>>,
}

impl Tree {
    /// `marks` are the paths to mark, each with whether it is a key that should be there.
    pub fn new<'a>(document: Document, inline_lists: bool, marks: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let outline = Outline::new(document, inline_lists);
        let (mut failing, mut ghosts) = (HashSet::new(), BTreeMap::<usize, Vec<String>>::new());
        let mut wanted: hashbrown::HashMap<&str, (bool, Vec<String>)> = hashbrown::HashMap::new();
        for (path, is_missing) in marks {
            match is_missing {
                true => wanted.entry(pointer::parent(path)).or_default().1.push(pointer::last(path).into_owned()),
                false => wanted.entry(path).or_default().0 = true,
            }
        }
        if !wanted.is_empty() {
            outline.walk(0, &mut String::new(), &mut |path, line| {
                if let Some((fails, missing)) = wanted.get(path) {
                    failing.extend(fails.then_some(line));
                    ghosts.extend((!missing.is_empty()).then(|| (line, missing.clone())));
                }
            });
        }
        let mut tree = Self { outline, items: Vec::new(), folded: HashSet::new(), failing, ghosts };
        tree.list_items();
        tree
    }

    fn list_items(&mut self) {
        self.items.clear();
        let mut index = 0;
        while let Some(line) = self.outline.lines.get(index) {
            let opening = self.outline.opening(index);
            let ghosts = (0..self.ghosts.get(&opening).map_or(0, Vec::len)).map(|ghost| Item::Ghost(opening, ghost));
            match line.part {
                Part::Close => self.items.extend(ghosts.chain([Item::Line(index)])),
                Part::Whole => self.items.extend([Item::Line(index)].into_iter().chain(ghosts)),
                Part::Open => self.items.push(Item::Line(index)),
            }
            index =
                1 + if line.part == Part::Open && self.folded.contains(&index) { line.partner as usize } else { index };
        }
    }

    pub fn path(&self, item: usize) -> String {
        match self.items[item] {
            Item::Line(line) => self.outline.pointer(line),
            Item::Ghost(object, ghost) => pointer::join(&self.outline.pointer(object), &self.ghosts[&object][ghost]),
        }
    }

    /// The string on an item's line, if that is what it holds.
    pub fn string(&self, item: usize) -> Option<String> {
        let Item::Line(line) = self.items[item] else { return None };
        self.outline.value(line).string().map(String::from)
    }

    /// Unfolds down to `path`, and returns its item or else the nearest.
    fn reveal(&mut self, path: &str) -> usize {
        let found = self.outline.find(path);
        let (Ok(line) | Err(line)) = found;
        let ghost =
            found.err().and_then(|object| self.ghosts.get(&object)?.iter().position(|key| *key == pointer::last(path)));
        self.reveal_item(line, ghost.map_or(Item::Line(line), |ghost| Item::Ghost(line, ghost)))
    }

    fn reveal_item(&mut self, line: usize, item: Item) -> usize {
        let around =
            std::iter::successors(Some(line), |line| self.outline.lines[*line].parent.map(|parent| parent as usize));
        if around.filter(|line| self.folded.remove(line)).count() > 0 {
            self.list_items();
        }
        self.items.iter().position(|known| *known == item).unwrap_or(0)
    }

    /// Folds or unfolds the container at or around an item, and returns the item of its first line.
    fn toggle(&mut self, item: usize) -> usize {
        let container = match self.items[item] {
            Item::Line(line) if self.outline.lines[line].part == Part::Whole => {
                self.outline.lines[line].parent.map_or(line, |parent| parent as usize)
            }
            Item::Line(line) | Item::Ghost(line, _) => self.outline.opening(line),
        };
        if !self.folded.remove(&container) {
            self.folded.insert(container);
        }
        self.list_items();
        self.items.iter().position(|known| *known == Item::Line(container)).unwrap_or(0)
    }

    /// An item's line, and whether it or something folded into it fails.
    fn line(&self, item: usize) -> (Styled, bool) {
        match self.items[item] {
            Item::Line(line) => {
                let is_folded = self.folded.contains(&line);
                let inside = line..self.outline.lines[line].partner as usize + 1;
                let hides_failure = is_folded
                    && (self.ghosts.range(inside.clone()).next().is_some()
                        || self.failing.iter().any(|line| inside.contains(line)));
                (Styled::json(&self.outline, line, is_folded), self.failing.contains(&line) || hides_failure)
            }
            Item::Ghost(object, ghost) => {
                let indent = 2 * usize::from(self.outline.lines[object].depth).min(24) + 2;
                (
                    Styled::of(StyleRole::Text, " ".repeat(indent))
                        .then(StyleRole::Ghost, format!("\"{}\": missing", self.ghosts[&object][ghost]))
                        .hanging(indent + 2),
                    true,
                )
            }
        }
    }
}

pub enum Body {
    Tree(Box<Tree>),
    Lines(Vec<Styled>),
    Diff(Box<DiffLines>),
}

pub struct Pane {
    pub body: Body,
    pub cursor: Cursor,
    /// The cursor is where another pane's points to.
    pub is_linked: bool,
}

impl Pane {
    pub fn new(body: Body) -> Self {
        Self { body, cursor: Cursor::default(), is_linked: false }
    }

    pub fn of_lines(lines: Vec<Styled>) -> Self {
        Self::new(Body::Lines(lines))
    }

    pub fn of_message(text: impl Into<String>) -> Self {
        Self::of_lines(vec![Styled::of(StyleRole::Dim, text)])
    }

    pub fn length(&self) -> usize {
        match &self.body {
            Body::Tree(tree) => tree.items.len(),
            Body::Lines(lines) => lines.len(),
            Body::Diff(diff) => diff.length(),
        }
    }

    pub fn tree(&self) -> Option<&Tree> {
        if let Body::Tree(tree) = &self.body { Some(tree) } else { None }
    }

    /// An item's line, and whether it fails. For a diff, both of its sides in one.
    pub fn line(&self, item: usize) -> (Styled, bool) {
        match &self.body {
            Body::Tree(tree) => tree.line(item),
            Body::Lines(lines) => (lines[item].clone(), false),
            Body::Diff(diff) => {
                let [left, right] = diff.sides(item);
                (left.join(right), false)
            }
        }
    }

    /// The path of the value under the cursor.
    pub fn path(&self) -> Option<String> {
        self.tree().map(|tree| tree.path(self.cursor.at))
    }

    /// Scrolls to the value at `path` and highlights it, or with `None` highlights nothing.
    pub fn link_to(&mut self, path: Option<&str>) {
        if let Body::Tree(tree) = &mut self.body {
            self.is_linked = path.is_some();
            path.into_iter().for_each(|path| self.cursor.jump(tree.reveal(path)));
        }
    }

    pub fn fold(&mut self) {
        match &mut self.body {
            Body::Tree(tree) => self.cursor.at = tree.toggle(self.cursor.at),
            Body::Diff(diff) => self.cursor.jump(diff.unfold(self.cursor.at)),
            Body::Lines(_) => {}
        }
    }

    /// Moves to the first line that holds `needle`, starting `offset` lines from the cursor and going round.
    pub fn search(&mut self, needle: &str, offset: usize, forward: bool) -> bool {
        if let Body::Tree(tree) = &mut self.body
            && !tree.folded.is_empty()
        {
            let item = tree.items[self.cursor.at];
            tree.folded.clear();
            tree.list_items();
            self.cursor.at = tree.items.iter().position(|known| *known == item).unwrap_or(0);
        }
        if let Body::Diff(diff) = &mut self.body {
            self.cursor.at = diff.unfold(self.cursor.at);
        }
        let (length, needle) = (self.length(), needle.to_lowercase());
        let mut order = (offset..length + offset)
            .map(|step| (if forward { self.cursor.at + step } else { self.cursor.at + 2 * length - step }) % length);
        let found = order.find(|item| self.line(*item).0.plain().to_lowercase().contains(&needle));
        found.map(|item| self.cursor.jump(item)).is_some()
    }
}
