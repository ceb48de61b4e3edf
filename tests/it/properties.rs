//! Seeded property tests.

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use driftgate::engine::{Tuning, load_text};
use driftgate::tui::Message;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use serde_json::{Value, json};

use crate::following::Following;
use crate::support::*;

/// A stretch of a sample, each record framed or damaged in its own way.
fn logs() -> impl Strategy<Value = Vec<u8>> {
    let samples =
        ["shop", "apis/anthropic", "apis/chat", "apis/claude-code", "apis/codex", "apis/mcp", "apis/responses"];
    (select(samples.to_vec()), vec((0..14_u8, any::<Index>()), 1..24)).prop_map(|(sample, framings)| {
        let log = read(&format!("samples/{sample}.jsonl"));
        let framed = log.lines().zip(framings).map(|(line, (framing, place))| {
            let pretty = format!("{:#}", serde_json::from_str::<Value>(line).unwrap());
            match framing {
                0 => pretty + "\n",
                1 => format!("[\n  {}\n]\n", pretty.replace('\n', "\n  ")),
                2 => format!("event: x\ndata: {}\n\n", pretty.replace('\n', "\ndata: ")),
                3 => format!("12:00 {{a}} INFO {line} done\r\n"),
                4 => format!("{}\n", json!({"message": line})),
                5 => line.into(),
                6 => format!("{{\"object\":\"list\",\"data\":[{line}]}}\n"),
                7 => format!("{}\n", &line[..place.index(line.len())]),
                8 => format!("{}\n", &pretty[..place.index(pretty.len())]),
                _ => format!("{line}\n"),
            }
        });
        framed.collect::<String>().into_bytes()
    })
}

const PLAIN: Tuning = Tuning { block_size: 8 << 20, workers: 1, memo: false, spills_at_once: false };

fn line_schema() -> Value {
    let properties = json!({
        "product_code": {"type": "string"}, "count": {"type": "integer"}, "gift": {"type": "boolean"},
        "colour": {"enum": ["dark_red", "sky_blue"]}, "tags": {"type": "array", "items": {"type": "string"}}, "note": {"type": "integer"},
    });
    json!({"type": "object", "properties": properties, "required": ["product_code", "count", "gift", "colour", "tags"], "additionalProperties": false})
}

/// Puts a schema and its values one level further in: in an object, an array or a union, or behind `$ref`.
fn nest(way: u8, schema: Value, values: [Value; 2]) -> (Value, [Value; 2]) {
    let holding = |inner: Value| json!({"type": "object", "properties": {"inner": inner}, "required": ["inner"], "additionalProperties": false});
    match way {
        0 => (holding(schema), values.map(|value| json!({"inner": value}))),
        1 => (holding(json!({"type": "array", "items": schema})), values.map(|value| json!({"inner": [value]}))),
        2 => (holding(json!({"anyOf": [{"type": "null"}, schema]})), values.map(|value| json!({"inner": value}))),
        _ => (
            holding(json!({"oneOf": [schema, {"type": "object", "required": ["p", "q", "r", "s", "t", "u", "v"]}]})),
            values.map(|value| json!({"inner": value})),
        ),
    }
}

fn drift(kind: &str, valid: &Value) -> Value {
    let mut value = valid.clone();
    match kind {
        "stringified" => value["tags"] = valid["tags"].to_string().into(),
        "scalar-type" => {
            value["count"] = valid["count"].to_string().into();
            value["gift"] = valid["gift"].to_string().into();
        }
        "placeholder" => value["note"] = if valid["gift"] == true { Value::Null } else { "".into() },
        "wrong-key" => value["productCode"] = value.as_object_mut().unwrap().remove("product_code").unwrap(),
        "near-enum" => value["colour"] = valid["colour"].as_str().unwrap().to_uppercase().replace('_', "-").into(),
        "wrapper" => value = json!({"params": valid}),
        "invented-key" => value["urgency"] = 3.into(),
        _ => {}
    }
    value
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn no_shortcut_or_chunking_changes_a_row(log in logs(), block_size in 1..3000_usize, workers in 1..4_usize) {
        let plain = report(&load_text(&[("log", &log)], given(), PLAIN).read());
        prop_assert_eq!(report(&load_text(&[("log", &log)], given(), Tuning { block_size, workers, memo: true, spills_at_once: true }).read()), plain);
    }

    #[test]
    fn following_gives_the_rows_of_check(log in logs(), cuts in vec(any::<Index>(), 0..12)) {
        let (folder, mut cuts) = (Folder::new(), cuts.iter().map(|cut| cut.index(log.len())).chain([0, log.len()]).collect::<Vec<_>>());
        cuts.sort_unstable();
        let mut following = Following::start(folder.path("log"));
        for piece in cuts.windows(2) {
            folder.append("log", &log[piece[0]..piece[1]]);
            following.look();
        }
        let checked = driftgate::engine::load(&[folder.path("log")], given(), false, &Default::default()).unwrap();
        // Truncating it tells the follower that the log has ended.
        folder.write("log", "");
        following.look();
        prop_assert_eq!(report(&following.store.read()), report(&checked.read()));
    }

    #[test]
    fn each_drift_gets_its_cause_and_its_repair(
        kind in select(vec!["stringified", "scalar-type", "placeholder", "wrong-key", "near-enum", "wrapper", "invented-key", "concatenated", "almost-json", "prose", "tool-name"]),
        (code, count, gift, colour, tags) in ("[A-Zé]{1,6}", any::<i32>(), any::<bool>(), select(vec!["dark_red", "sky_blue"]), vec("[a-z ]{0,5}", 0..3)),
        nesting in vec(0..4_u8, 0..3),
    ) {
        let valid = json!({"product_code": code, "count": count, "gift": gift, "colour": colour, "tags": tags});
        let start = (json!({"$ref": "#/$defs/line"}), [drift(kind, &valid), valid]);
        let (schema, [drifted, valid]) = nesting.into_iter().fold(start, |(schema, values), way| nest(way, schema, values));
        let schema = with(schema, json!({"$defs": {"line": line_schema()}}));
        let mut session = session("s");
        session["agent"]["tools"][0]["parameters"] = schema.clone();
        session["agent"]["text"]["format"]["schema"] = schema;
        let record = match kind {
            "concatenated" => call(1, json!(format!("{valid}{valid}"))),
            "almost-json" => call(1, json!(valid.to_string().replace('"', "'").replace(":true", ":True"))),
            "prose" => answer("m", &format!("Here:\n```json\n{valid:#}\n```")),
            "tool-name" => with(call(1, drifted), json!({"name": "functions.ship"})),
            _ => call(1, drifted),
        };
        let store = load(lines(&[session, record]));
        let store = store.read();
        let verdict = store.row(0).verdict();
        prop_assert!(!verdict.causes.is_empty() && verdict.causes.iter().all(|cause| cause.kind.word() == kind), "{:?}", verdict.causes);
        prop_assert_eq!(store.row(0).repair().as_ref().map(|repair| serde_json::from_str::<Value>(repair).unwrap()), Some(valid));
    }

    #[test]
    fn no_keys_at_any_size_panic(
        log in logs(),
        steps in vec((select("jknN!\t\t\n\x1b\x1b\x08 z/$122344cooEbbStt<>dmcrysefF?gGq:[é界\u{1}\u{2}\u{3}\u{4}".chars().collect::<Vec<_>>()), 1..130_u16, 1..40_u16), 1..60),
        size in prop_oneof![(1..8_u16, 1..8_u16), (1..140_u16, 1..40_u16)],
    ) {
        let mut screen = Screen::new(load(log), size.0, size.1, "default");
        for (key, x, y) in steps {
            let mouse = |kind| Message::Input(Event::Mouse(MouseEvent { kind, column: x, row: y, modifiers: KeyModifiers::NONE }));
            match key {
                '\u{1}' => screen.send(mouse(MouseEventKind::Down(MouseButton::Left))),
                '\u{2}' => screen.send(mouse(MouseEventKind::ScrollDown)),
                '\u{3}' => screen.key(KeyCode::PageDown),
                '\u{4}' => {
                    screen.terminal.backend_mut().resize(x, y);
                    screen.send(Message::Input(Event::Resize(x, y)))
                }
                _ => screen.keys(&key.to_string()),
            };
            prop_assert!(screen.app.row(&screen.store.read()).is_none_or(|row| row.index() < row.store.len()));
        }
    }
}
