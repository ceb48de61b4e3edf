//! Causes of text that repeats itself.

use super::text::TextDiagnosis;
use crate::gate::Instance;
use crate::json::{SyntaxError, Tape};
use crate::text::{clip, counted, grouped};

/// A stream whose every fragment is the whole text so far, joined as if each were new.
pub(super) fn cumulative_stream(instance: Instance, _: SyntaxError) -> Option<TextDiagnosis> {
    const STARTS_TRIED: usize = 64;
    let text = instance.text.trim();
    let starts = text.rmatch_indices(text.get(..2).filter(|start| start.starts_with('{'))?).map(|(start, _)| start);
    let is_whole = |start: &usize| *start > 1 && Tape::default().parse(&text[*start..]).is_ok();
    let (earlier, last) = text.split_at(starts.take(STARTS_TRIED).find(is_whole)?);
    let mut rest = earlier.as_bytes();
    while !rest.is_empty() {
        let common = rest.iter().zip(last.bytes()).take_while(|(a, b)| **a == *b).count();
        // The next fragment's brace may have matched a nested one.
        let length = (1..=common).rev().find(|length| rest.get(*length).is_none_or(|next| *next == b'{'))?;
        rest = &rest[length..];
    }
    let message = "each streamed fragment repeats the text so far, so joining them breaks the JSON".into();
    Some(TextDiagnosis { message, meant: Some(last.into()) })
}

/// Text that ends in a long run of whitespace, or of one phrase.
pub(super) fn runaway(instance: Instance, fault: SyntaxError) -> Option<TextDiagnosis> {
    const LEAST_WHITESPACE: usize = 64;
    const LEAST_REPEATED_BYTES: usize = 200;
    const LEAST_REPEATS: usize = 8;
    const LONGEST_PHRASE: usize = 400;
    let text = Some(instance.text).filter(|_| instance.is_cut() || fault.is_incomplete())?;
    let whitespace = text.len() - text.trim_end().len();
    let ending = if whitespace >= LEAST_WHITESPACE {
        format!("{} of whitespace", counted(whitespace, "character"))
    } else {
        let from_end = || text.bytes().rev();
        let repeated =
            |period: usize| period + from_end().zip(from_end().skip(period)).take_while(|(a, b)| a == b).count();
        let (period, length) = (1..=LONGEST_PHRASE)
            .map(|period| (period, repeated(period)))
            .find(|(period, length)| *length >= LEAST_REPEATED_BYTES.max(period * LEAST_REPEATS))?;
        let phrase = &text[text.ceil_char_boundary(text.len() - length)..];
        format!("`{}`, {} times over", clip(&phrase[..phrase.ceil_char_boundary(period)], 40), grouped(length / period))
    };
    Some(TextDiagnosis { message: format!("the text ends in {ending}, which more tokens would not fix"), meant: None })
}
