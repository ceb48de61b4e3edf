use super::*;

/// Each record's line and text, and "!" for each damaged one.
fn frames(log: &str) -> Vec<String> {
    let mut found = Vec::new();
    Framer::default().run(
        log.as_bytes(),
        true,
        &mut Scanner { list_opening: Some(crate::formats::list_opening), ..Scanner::default() },
        &mut |line, frame| match frame {
            Frame::Record { node, .. } => found.push(format!("{} {}", line + 1, node.to_value())),
            Frame::Damaged { .. } => found.push(format!("{} !", line + 1)),
            _ => {}
        },
    );
    found
}

#[test]
fn every_framing_gives_its_records() {
    let [a, b] = [r#"{"a":1}"#, r#"{"b":2}"#];
    let framings = [
        (format!("{a}\r\n\r\n{b}"), [1, 3]),
        (format!("{a}{b}"), [1, 1]),
        (format!("[\n  {{\n    \"a\": 1\n  }},\n  {b}\n]"), [2, 5]),
        (format!("event: x\ndata: {a}\n\n:\ndata: {{\ndata:  \"b\": 2\ndata: }}\n\ndata: [DONE]\n"), [2, 5]),
        (format!("[INFO] span{{id=1}}: {a} {{ extra: undefined }}\nplain\n\0\0\0{b}"), [1, 3]),
        (format!("{{\"object\":\"list\",\"data\":[{a},\n{b}],\"has_more\":false}}"), [1, 2]),
    ];
    for (log, [first, second]) in framings {
        assert_eq!(frames(&log), [format!("{first} {a}"), format!("{second} {b}")], "{log}");
    }
}

#[test]
fn reading_picks_up_at_the_record_after_a_damaged_one() {
    let cases = [
        ("{\"a\":\"cut\n{\"b\":2}\n", 2),
        ("{\"a\":\n{\"b\":2}\n", 2),
        ("{\"a\":[\n{\"b\":2}\n", 2),
        ("{\"a\":\"cut{\"b\":2}\n", 1),
        ("{not json\n{\"b\":2}\n", 2),
        ("[{\"a\":nan,\"c\":{\"d\":1}},{\"b\":2}]", 1),
        ("{\n  \"a\": oops,\n  \"c\": {\n    \"d\": 1\n  }\n}\n{\n  \"b\": 2\n}\n", 7),
        ("data: {\"a\":\ndata: {\"b\":2}\n", 2),
    ];
    for (log, line) in cases {
        assert_eq!(frames(log), ["1 !".into(), format!("{line} {{\"b\":2}}")], "{log}");
    }
}

#[test]
fn a_record_cut_by_the_end_is_reported_once() {
    assert_eq!(frames(r#"{"a":{""#), ["1 !"]);
}
