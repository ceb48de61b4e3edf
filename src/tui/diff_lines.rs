//! A diff as lines: what is equal is folded, and the change inside a line is marked.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::styled::Styled;
use super::theme::StyleRole;
use crate::json::diff::Diff;
use crate::text::counted;

/// How many equal lines stay on each side of a change.
const CONTEXT: usize = 2;
/// Fewer equal lines than this are not worth a fold.
const LEAST_FOLDED: usize = 3;

pub struct DiffLines {
    diff: Diff,
    /// Each is one of the diff's pairs, or several that are folded.
    lines: Vec<Range<usize>>,
}

impl DiffLines {
    pub fn new(diff: Diff) -> Self {
        let (mut lines, is_shown) = (Vec::new(), shown_pairs(&diff));
        for run in is_shown.chunk_by(|a, b| a == b) {
            let start = lines.last().map_or(0, |last: &Range<usize>| last.end);
            let pairs = start..start + run.len();
            if run[0] || run.len() < LEAST_FOLDED {
                lines.extend(one_by_one(pairs));
            } else {
                lines.push(pairs);
            }
        }
        Self { diff, lines }
    }

    pub fn length(&self) -> usize {
        self.lines.len()
    }

    pub fn first_change(&self) -> usize {
        self.lines.iter().position(|pairs| self.diff.pairs[pairs.start].differs).unwrap_or(0)
    }

    pub fn has_folds(&self) -> bool {
        self.lines.len() < self.diff.pairs.len()
    }

    /// Unfolds everything, and returns where `line` is now.
    pub fn unfold(&mut self, line: usize) -> usize {
        let pair = self.lines.get(line).map_or(0, |pairs| pairs.start);
        self.lines = one_by_one(0..self.diff.pairs.len()).collect();
        pair
    }

    /// The two halves of a line, each led by its sign.
    pub fn sides(&self, line: usize) -> [Styled; 2] {
        let (pairs, diff) = (&self.lines[line], &self.diff);
        if pairs.len() > 1 {
            return [(); 2].map(|()| Styled::of(StyleRole::Dim, format!("  ⋯ {}", counted(pairs.len(), "equal line"))));
        }
        let pair = diff.pairs[pairs.start];
        let [left, right] = [(&diff.left, pair.left), (&diff.right, pair.right)]
            .map(|(outline, line)| line.map(|line| Styled::json(outline, line, false)));
        if !pair.differs {
            let indented = |line: Styled| Styled::of(StyleRole::Text, "  ").hanging(line.hang + 2).join(line);
            return [left, right].map(|line| line.map(indented).unwrap_or_default());
        }
        let texts = [&left, &right].map(|line| line.as_ref().map(Styled::plain).unwrap_or_default());
        let changed = |line: Option<Styled>, [own, other]: [&str; 2], sign: &str, role: StyleRole| {
            let Some(line) = line else { return Styled::default() };
            let part = changed_part(own, other).unwrap_or(0..0);
            let pieces = [&own[..part.start], &own[part.clone()], &own[part.end..]];
            let styled = pieces.into_iter().fold(Styled::of(role, sign), |styled, piece| styled.then(role, piece));
            Styled { emphasis: Some(2), ..styled.hanging(line.hang + 2) }
        };
        [
            changed(left, [&texts[0], &texts[1]], "- ", StyleRole::Removed),
            changed(right, [&texts[1], &texts[0]], "+ ", StyleRole::Added),
        ]
    }
}

fn one_by_one(pairs: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    pairs.map(|pair| pair..pair + 1)
}

/// The pairs that differ, those near them, and those that open the containers around them.
fn shown_pairs(diff: &Diff) -> Vec<bool> {
    let mut is_shown = vec![diff.differences == 0; diff.pairs.len()];
    let mut open_containers: Vec<usize> = Vec::new();
    for (place, pair) in diff.pairs.iter().enumerate() {
        let partner = pair.left.map(|line| (diff.left.lines[line].partner as usize).cmp(&line));
        match partner {
            _ if pair.differs => {
                let end = (place + CONTEXT + 1).min(is_shown.len());
                is_shown[place.saturating_sub(CONTEXT)..end].fill(true);
                open_containers.iter().for_each(|opening| is_shown[*opening] = true);
            }
            Some(std::cmp::Ordering::Greater) => open_containers.push(place),
            Some(std::cmp::Ordering::Less) => _ = open_containers.pop(),
            _ => {}
        }
    }
    is_shown
}

/// The words of `own` between those that it starts and ends with in common with `other`, if it has any in common.
fn changed_part(own: &str, other: &str) -> Option<Range<usize>> {
    fn common<'a>(own: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
        own.zip(other).take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum()
    }
    // A comma depends only on the line's place.
    let [own, other] = [own, other].map(|text| text.trim_end_matches(','));
    let start = common(own.split_word_bounds(), other.split_word_bounds());
    let end = common(own[start..].split_word_bounds().rev(), other[start..].split_word_bounds().rev());
    (!own[..start].trim().is_empty() || end > 0).then_some(start..own.len() - end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_marked() {
        let marked = |own: &'static str, other| changed_part(own, other).map(|part| &own[part]);
        assert_eq!(marked(r#"  "note": "a café latte","#, r#"  "note": "a tea latte""#), Some("café"));
        assert_eq!(marked(r#""n": "18""#, r#""n": 18"#), Some(r#""18""#));
        assert_eq!(marked(r#"  "n": 1"#, ""), None);
    }
}
