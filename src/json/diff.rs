//! A structural comparison of two outlines. Key order is no difference, and arrays are aligned.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use similar::{Algorithm, capture_diff_slices_deadline};

use super::outline::{Outline, Part};
use super::{Kind, Node};
use crate::text::hash;

/// One row of a side-by-side view: a line of each outline, or of one alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub left: Option<usize>,
    pub right: Option<usize>,
    pub differs: bool,
}

pub struct Diff {
    pub left: Outline,
    pub right: Outline,
    pub pairs: Vec<Pair>,
    /// How many values were added, removed or changed.
    pub differences: usize,
}

impl Diff {
    pub fn new(left: Outline, right: Outline) -> Self {
        let mut diff = Self { left, right, pairs: Vec::new(), differences: 0 };
        diff.compare(Some(0), Some(0));
        diff
    }

    fn compare(&mut self, left: Option<usize>, right: Option<usize>) {
        let (Some(a), Some(b)) = (left, right) else {
            return self.set_apart(left, right);
        };
        let (line_a, line_b) = (self.left.lines[a], self.right.lines[b]);
        let (value_a, value_b) = (self.left.value(a), self.right.value(b));
        match (line_a.part, line_b.part) {
            (Part::Open, Part::Open) if value_a.kind() == value_b.kind() => {
                let children = if value_a.is_object() { self.match_keys(a, b) } else { self.align(a, b) };
                self.pairs.push(Pair { left, right, differs: false });
                for (left, right) in children {
                    self.compare(left, right);
                }
                self.pairs.push(Pair {
                    left: Some(line_a.partner as usize),
                    right: Some(line_b.partner as usize),
                    differs: false,
                });
            }
            (Part::Whole, Part::Whole) if value_a.digest() == value_b.digest() => {
                self.pairs.push(Pair { left, right, differs: false })
            }
            _ => self.set_apart(left, right),
        }
    }

    /// Shows two values that have nothing in common, each in full.
    fn set_apart(&mut self, left: Option<usize>, right: Option<usize>) {
        let span = |outline: &Outline, line: Option<usize>| {
            line.map_or(0..0, |line| line..outline.lines[line].partner as usize + 1)
        };
        let sides = side_by_side(span(&self.left, left), span(&self.right, right));
        self.pairs.extend(sides.map(|(left, right)| Pair { left, right, differs: true }));
        self.differences += 1;
    }

    fn match_keys(&self, a: usize, b: usize) -> Vec<(Option<usize>, Option<usize>)> {
        let theirs: HashMap<Cow<str>, usize> =
            self.right.children(b).map(|line| (self.right.key(line).str(), line)).collect();
        let ours: HashMap<Cow<str>, usize> =
            self.left.children(a).map(|line| (self.left.key(line).str(), line)).collect();
        // Of a repeated key, only the last has a counterpart.
        let partner = |line: usize, key: Cow<str>, own: &HashMap<Cow<str>, usize>, other: &HashMap<Cow<str>, usize>| {
            other.get(&*key).copied().filter(|_| own.get(&*key) == Some(&line))
        };
        let shared =
            self.left.children(a).map(|line| (Some(line), partner(line, self.left.key(line).str(), &ours, &theirs)));
        let added =
            self.right.children(b).filter(|line| partner(*line, self.right.key(*line).str(), &theirs, &ours).is_none());
        shared.chain(added.map(|line| (None, Some(line)))).collect()
    }

    fn align(&self, a: usize, b: usize) -> Vec<(Option<usize>, Option<usize>)> {
        let elements = |outline: &Outline, line| -> (Vec<usize>, Vec<u64>) {
            outline.children(line).map(|child| (child, outline.value(child).digest())).unzip()
        };
        let ((lines_a, digests_a), (lines_b, digests_b)) = (elements(&self.left, a), elements(&self.right, b));
        let deadline = Instant::now() + Duration::from_millis(200);
        let steps = capture_diff_slices_deadline(Algorithm::Myers, &digests_a, &digests_b, Some(deadline));
        let pairs = steps.iter().flat_map(|step| side_by_side(step.old_range(), step.new_range()));
        pairs.map(|(left, right)| (left.map(|at| lines_a[at]), right.map(|at| lines_b[at]))).collect()
    }
}

fn side_by_side(
    mut left: impl Iterator<Item = usize>,
    mut right: impl Iterator<Item = usize>,
) -> impl Iterator<Item = (Option<usize>, Option<usize>)> {
    std::iter::from_fn(move || Some((left.next(), right.next())).filter(|pair| *pair != (None, None)))
}

/// Hashes of a value's paths and of its scalars at them, sorted. Similar values share many.
pub fn features(node: Node) -> Vec<u64> {
    fn collect(node: Node, path: u64, out: &mut Vec<u64>) {
        out.push(path);
        match node.kind() {
            Kind::Object => node.members().for_each(|(key, value)| collect(value, hash((path, key.str())), out)),
            Kind::Array => node.elements().for_each(|element| collect(element, hash(path), out)),
            // A value that was only quoted or cased differently is still the same value.
            Kind::String => out.push(hash((path, 0_u8, node.str().to_lowercase()))),
            _ => out.push(hash((path, 0_u8, node.raw()))),
        }
    }
    let mut out = Vec::new();
    collect(node, 0, &mut out);
    out.sort_unstable();
    out.dedup();
    out
}

/// The share of their [`features`] that two values have in common, from 0 to 1.
pub fn likeness(a: &[u64], b: &[u64]) -> f64 {
    let shared = a.iter().filter(|feature| b.binary_search(feature).is_ok()).count();
    shared as f64 / (a.len() + b.len() - shared).max(1) as f64
}
