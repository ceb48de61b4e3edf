//! JSON Pointers (RFC 6901) as plain strings.

use std::borrow::Cow;

pub fn push(path: &mut String, segment: &str) {
    path.push('/');
    if segment.bytes().any(|byte| byte == b'~' || byte == b'/') {
        path.push_str(&segment.replace('~', "~0").replace('/', "~1"));
    } else {
        path.push_str(segment);
    }
}

pub fn join(path: &str, segment: &str) -> String {
    let mut joined = String::with_capacity(path.len() + segment.len() + 1);
    joined.push_str(path);
    push(&mut joined, segment);
    joined
}

pub fn segments(path: &str) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    path.strip_prefix('/').into_iter().flat_map(|rest| rest.split(['/'])).map(unescaped)
}

fn unescaped(segment: &str) -> Cow<'_, str> {
    match segment.bytes().any(|byte| byte == b'~') {
        true => Cow::Owned(segment.replace("~1", "/").replace("~0", "~")),
        false => Cow::Borrowed(segment),
    }
}

#[inline]
pub fn parent(path: &str) -> &str {
    &path[..path.bytes().rposition(|byte| byte == b'/').unwrap_or(0)]
}

pub fn last(path: &str) -> Cow<'_, str> {
    unescaped(path[parent(path).len()..].strip_prefix('/').unwrap_or_default())
}

/// Whether `path` is `ancestor` or lies inside it.
pub fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The path as people read it: the root's pointer is empty, which shows as nothing.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "(root)" } else { path }
}
