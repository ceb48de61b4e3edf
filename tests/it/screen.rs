//! The inspector's screens, as snapshots and styles.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use driftgate::tui::effects::Effect;
use driftgate::tui::theme::{BUILT_IN, StyleRole};
use driftgate::tui::{Message, Theme};
use ratatui::style::{Color, Modifier};
use serde_json::{Value, json};

use crate::support::*;

fn wide() -> Screen {
    Screen::demo(130, 32, "dark")
}

#[track_caller]
fn assert_under(screen: &Screen, text: &str, role: StyleRole) {
    assert_eq!(Some(screen.cell(text).bg), screen.app.theme.style(role).bg, "{text} in\n{}", screen.text());
}

fn mouse(screen: &mut Screen, kind: MouseEventKind, text: &str) {
    let (column, row) = screen.find(text);
    screen.send(Message::Input(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })));
}

fn handed_over(screen: &mut Screen) -> String {
    match screen.effects.pop() {
        Some(Effect::Copy(offer) | Effect::Save(offer)) => offer.text,
        _ => panic!("nothing was copied or saved"),
    }
}

#[test]
fn snapshots() {
    let views = [("calls", "nn"), ("drift", "2"), ("schemas", "3jj"), ("conversations", "4"), ("timeline", "4G\n")];
    for ((name, keys), (width, height)) in views.into_iter().flat_map(|view| [(view, (80, 24)), (view, (200, 50))]) {
        let text = Screen::demo(width, height, "default").keys(keys).text();
        insta::assert_snapshot!(format!("{name}_{width}x{height}"), text);
    }
    for (name, (width, height), keys) in [
        ("cut_off_text", (80, 24), "/cause:truncated\n"),
        ("drift_by_model", (80, 24), "2b"),
        ("diff", (80, 20), "nnd"),
        ("query_on_all_rows", (100, 12), "$.amount_cents\t"),
        ("result", (80, 24), "nno"),
        ("copy_menu", (80, 24), "nnyjjj"),
        ("proposal", (100, 30), "Et"),
        ("help", (90, 68), "?"),
    ] {
        insta::assert_snapshot!(name, Screen::demo(width, height, "default").keys(keys).text());
    }
    insta::assert_snapshot!("waiting", Screen::new(load(""), 80, 16, "default").text());
}

#[test]
fn a_failure_lights_its_value_and_its_rule_through_a_ref() {
    let mut screen = wide();
    assert_under(&screen, "\"order_id\": \"1042\"", StyleRole::Fault);
    assert_under(&screen, "\"pattern\"", StyleRole::Fault);
    screen.keys("nn\njj");
    assert_under(&screen, "\"quantity\": missing", StyleRole::Fault);
    assert_under(&screen, "\"required\": [\"sku\"", StyleRole::Fault);
    assert_under(&screen, "BREACH", StyleRole::Breach);
}

#[test]
fn the_schema_follows_the_arguments() {
    assert_under(wide().keys("nn\tjjjj"), "\"sku\": {", StyleRole::Link);
}

#[test]
fn arguments_appear_as_logged_and_as_text() {
    let screen = Screen::new(
        load(lines(&[tool(), call(1, json!("{\"id\":1.50,\"id\":\"\u{202e}\\u001b\"}"))])),
        120,
        24,
        "default",
    );
    assert!(screen.find("\"id\": 1.50,").1 < screen.find("\"id\": \"\\u202e\\u001b\"").1);
}

#[test]
fn folding_zoom_and_search() {
    let mut screen = wide();
    screen.keys("nn\tjj ").find("✗   \"lines\": [ 1 item ]");
    assert_under(screen.keys("/mug\n\t\t\t\t/mug"), "MUG", StyleRole::Found);
    assert!(!screen.keys("\nz").text().contains("Failures"));
}

#[test]
fn the_mouse_chooses_and_scrolls_what_is_under_it() {
    let mut screen = wide();
    mouse(&mut screen, MouseEventKind::Down(MouseButton::Left), "BREACH");
    screen.find("10 of 27");
    let before = screen.find("\"minimum\": 1").1;
    mouse(&mut screen, MouseEventKind::ScrollDown, "\"minimum\": 1");
    assert_eq!(screen.find("\"minimum\": 1").1, before - 3);
    mouse(&mut screen, MouseEventKind::Down(MouseButton::Left), "2 Drift");
    screen.find("Recovered");
}

#[test]
fn a_error_shows_in_place_and_keeps_what_was_typed() {
    let mut screen = wide();
    screen.keys("/gate:fail").find("1 of 9");
    screen.keys(" cause:zz\n").find("At character 17");
    assert_under(&screen, "zz", StyleRole::Fault);
    screen.keys("\x1b").find("3 of 27");
    screen.keys("$[\n").find("At character 12");
    screen.find("JSONPath $.arguments[");
}

#[test]
fn a_group_leads_to_its_calls_and_back() {
    let mut screen = wide();
    screen.keys("2\n").find("1 of 3");
    screen.find("tool:search_products failure:stringified@/tags");
    screen.keys("\x1b").find("Recovered");
    screen.keys("3j\n").find("/ tool:refund_order");
}

#[test]
fn notices_can_be_jumped_to_and_damage_is_never_quoted() {
    wide().keys("!").find("■ the turn failed: max_output_tokens");
    let mut screen = Screen::new(load(lines(&[tool(), call(1, good())]) + "{\"key\":\"SECRET\","), 100, 24, "default");
    assert!(screen.keys("!r").text().contains("is not shown") && !screen.text().contains("SECRET"));
}

#[test]
fn a_diff_offers_the_mark_the_repair_and_the_other_schema() {
    wide().keys("nndd").find("the repair, which passes");
    wide().keys("mnd").find("[marked row]");
    let loose = with(tool(), json!({"parameters": {"type": "object"}}));
    let mut screen = Screen::new(load(lines(&[loose, call(1, good()), tool(), call(2, bad())])), 100, 30, "default");
    screen.keys("dd").find("+   \"additionalProperties\": false");
    screen.keys("\x1b3jd").find("ship v1, from the log");
}

#[test]
fn the_ready_result_says_what_is_expected_and_not_what_was_sent() {
    let mut screen = wide();
    let result: Value = serde_json::from_str(&handed_over(screen.keys("nny4"))).unwrap();
    let error = "The call was not run. /amount_cents must be an integer. Use the exact key \"quantity\" in /lines/0. Correct this and call again.";
    assert_eq!(
        result,
        json!({"type": "agent.session.input.tool_result", "turn_id": "turn_3", "call_id": "call_7", "success": false, "error": error})
    );
    assert_eq!(handed_over(screen.keys("yjs")), "/amount_cents");
}

#[test]
fn raw_records_and_their_copies_are_masked() {
    let mut asking = with(session("s"), json!({"required_actions": [call(1, json!({"password": "SECRET"}))]}));
    asking["agent"]["tools"] = json!([{"type": "mcp", "transport": {"headers": {"x": "SECRET"}}}]);
    let mut screen = Screen::new(load(lines(&[asking])), 100, 80, "default");
    assert!(screen.keys("r").text().contains("\"x\": \"••••••\"") && !screen.text().contains("SECRET"));
    assert!(!handed_over(screen.keys("y")).contains("SECRET") && !handed_over(screen.keys("y1")).contains("SECRET"));
}

#[test]
fn every_theme_file_is_built_in_and_shows_the_cursor_and_the_fault() {
    assert_eq!(std::fs::read_dir(root("themes")).unwrap().count(), BUILT_IN.len());
    for (name, _) in BUILT_IN {
        let screen = Screen::demo(130, 32, root(&format!("themes/{name}.toml")).to_str().unwrap());
        assert_eq!(screen.buffer(), Screen::demo(130, 32, name).buffer());
        let look = |text: &str| (screen.cell(text).bg, screen.cell(text).modifier & Modifier::REVERSED);
        assert_ne!(look("FAIL"), look("PASS"), "{name}");
        assert_ne!(look("\"order_id\": \"1042\""), look("\"refund\": true"), "{name}");
    }
}

#[test]
fn no_color_selects_a_theme_with_no_colour() {
    let mut screen = Screen::demo(130, 32, "dark");
    screen.app.theme = Theme::choose(None, true).unwrap();
    assert!(screen.keys("nn").buffer().content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
}

#[test]
fn a_theme_file_patches_its_base() {
    let folder = Folder::new();
    folder.write("mine.toml", "base = \"light\"\n[roles]\npass = \"bold 33 on #010203\"");
    let screen = Screen::demo(130, 32, folder.path("mine.toml").to_str().unwrap());
    assert_eq!((screen.cell("PASS").fg, screen.cell("PASS").bg), (Color::Indexed(33), Color::Rgb(1, 2, 3)));
    assert_eq!(screen.cell("UNCHECKED"), Screen::demo(130, 32, "light").cell("UNCHECKED"));
}

#[test]
fn the_header_counts_as_check_does() {
    let last =
        json!({"type": "message", "id": "m", "role": "assistant", "content": [{"type": "text", "text": "Done."}]});
    let log = lines(&[tool(), call(1, bad()), result(1, true), call(2, bad()), last]);
    let folder = Folder::new();
    let summary = folder.write("log", &log).run("check log").out;
    assert!(summary.ends_with("2 fail · 1 breach · 1 answer with no card schema\n"), "{summary}");
    let following = crate::following::Following::start(folder.path("log"));
    Screen::new(following.store, 120, 24, "default").find(" 2 fail  1 breach  1 no card schema");
}

#[test]
fn the_tabs_and_every_kind_of_trouble_fit_in_80_columns() {
    let header = Screen::demo(80, 24, "default").text().lines().next().unwrap().to_owned();
    assert!(header.contains("4 Conversations") && header.ends_with("✗9  ▲1  ?1  ■1  ↳1"), "{header}");
}

#[test]
fn a_paste_goes_in_at_the_cursor() {
    let mut screen = Screen::demo(120, 24, "default");
    screen.keys("/tool:rer").key(crossterm::event::KeyCode::Left).key(crossterm::event::KeyCode::Left);
    let paste = crossterm::event::Event::Paste("efund\n_or".into());
    screen.send(driftgate::tui::Message::Input(paste)).keys("d").find("tool:refund_order");
}

fn conversation(more: &[Value]) -> String {
    let asked = with(answer("u", "Where is order 77? My key is sk-Zq81LmN0pQ7rStUv"), json!({"role": "user"}));
    lines(&[&[session("s"), asked, call(1, json!({"id": "77"})), call(2, json!({"id": "88"}))][..], more].concat())
}

#[test]
fn the_timeline_says_where_a_failing_value_came_from() {
    let mut screen = Screen::new(load(conversation(&[])), 120, 30, "default");
    screen.keys("c").find("`77` is in 1 user message");
    assert_ne!(screen.cell("77? My key").style(), screen.cell("Where is order").style());
    assert!(!screen.text().contains("Zq81"));
    screen.keys("n").find("`88` is in no earlier message or result");
    assert!(!screen.keys("g\n").text().contains("Zq81"));
    screen.keys("\x1b\x1b").find("Cause, or arguments");
    screen.keys("4").find("Where is order 77?");
    screen.keys("\n").find("Timeline");
    screen.keys("\x1b").find("First message");
}

#[test]
fn the_timeline_copies_and_opens_the_line_under_its_cursor() {
    let mut screen = Screen::new(load(conversation(&[])), 120, 30, "default");
    assert_eq!(handed_over(screen.keys("cgy1")), "Where is order 77? My key is sk-••••••");
    assert_eq!(handed_over(screen.keys("jy1")), r#"{"id":"77"}"#);
    screen.keys("\n").find("In full");
}

#[test]
fn a_hosts_error_is_counted_shown_and_reachable() {
    let failed = with(result(3, false), json!({"output": "no stock\nuntil May"}));
    let mut screen = Screen::new(load(conversation(&[call(3, good()), failed])), 140, 30, "default");
    screen.find("1 host error");
    screen.find("no stock until May");
    screen.keys("E").find("3 of 3");
    screen.keys("o").find("│ until May");
}

#[test]
fn a_filter_is_completed_from_the_log_and_remembered() {
    let mut screen = Screen::demo(120, 30, "default");
    assert_eq!(screen.keys("/to\tre\t\n").app.filter_text(), "tool:refund_order");
    assert_eq!(screen.keys("\x1b/-gate:\t\t").app.filter_text(), "-gate:damaged");
    screen.send(Message::Input(Event::Key(KeyEvent::new(KeyCode::Char('p'), KeyModifiers::CONTROL))));
    assert_eq!(screen.app.filter_text(), "tool:refund_order");
}

#[test]
fn no_drift_is_not_claimed_where_nothing_was_checked() {
    Screen::new(load(lines(&[call(1, good())])), 100, 24, "default").keys("2").find("Nothing was checked");
}

fn chat_exchange(id: &str, messages: Value, message: Value) -> Value {
    let tool = json!({"type": "function", "function": {"name": "ship", "parameters": tool()["parameters"]}});
    let usage = json!({"prompt_tokens": 1204, "completion_tokens": 56});
    json!({
        "request": {"model": "m", "tools": [tool], "messages": messages},
        "response": {"id": id, "object": "chat.completion", "choices": [{"message": message}], "usage": usage},
    })
}

#[test]
fn the_timeline_has_the_system_prompt_the_models_text_and_its_tokens_once() {
    let system = json!({"role": "system", "content": "Be brief.\nThe test order is 4711."});
    let user = json!({"role": "user", "content": "Ship it."});
    let call = json!({"id": "c", "function": {"name": "ship", "arguments": "{\"id\": \"4711\"}"}});
    let calling = json!({"role": "assistant", "content": "One moment.", "tool_calls": [call]});
    let refusal = json!({"role": "tool", "tool_call_id": "c", "content": "Error: id must be an integer"});
    let log = lines(&[
        chat_exchange("a", json!([system, user]), calling.clone()),
        chat_exchange("b", json!([system, user, calling, refusal]), json!({"role": "assistant", "content": "Sorry."})),
    ]);
    let mut screen = Screen::new(load(log), 140, 30, "default");
    let text = screen.keys("c").text();
    let counts = ["Be brief.", "One moment.", "tokens 1,204 in, 56 out"].map(|part| text.matches(part).count());
    assert_eq!(counts, [1, 1, 2], "{text}");
    screen.find("`4711` is in the system prompt");
    screen.keys("g\n").find("│ The test order is 4711.");
}

#[test]
fn a_stream_adds_up_its_tokens_with_those_from_the_cache() {
    let usage = json!({"input_tokens": 4, "cache_read_input_tokens": 1000, "output_tokens": 1});
    let block = json!({"type": "tool_use", "id": "c", "name": "ship", "input": {}});
    let log = lines(&[
        json!({"type": "message_start", "message": {"id": "m", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 30}}),
    ]);
    Screen::new(load(log), 140, 30, "default").keys("c").find("tokens 1,004 in, 30 out");
}

#[test]
fn a_bad_output_highlights_its_value_and_the_output_schemas_rule() {
    let mut screen = wide();
    screen.keys("/finding:bad-output\n").find("Output schema");
    assert_under(&screen, "\"state\": \"on hold\"", StyleRole::Fault);
    assert_under(&screen, "\"enum\": [\"open\"", StyleRole::Fault);
    screen.keys("\nj").find("\"ticket_id\": \"T-104\"");
}

#[test]
fn drift_groups_the_hosts_errors_and_sorts_by_a_column() {
    let mut screen = Screen::demo(130, 50, "default");
    screen.keys("2G").find("(host error)");
    screen.keys("\n").find("tool:find_ticket finding:host-error");
    screen.find("1 of 1");
    screen.keys("c\x1b\x1bSSS").find("Tool▾");
    let places = ["assign_ticket", "find_ticket", "lookup_order", "search_products"].map(|tool| screen.find(tool).1);
    assert!(places.is_sorted(), "{}", screen.text());
}

#[test]
fn a_split_says_how_many_columns_are_out_of_sight_and_scrolls_to_them() {
    let mut screen = Screen::demo(80, 24, "default");
    assert!(!screen.keys("2b").text().contains("shop-model-1"));
    screen.find("out of sight: < >");
    screen.keys("<").find("shop-model-1");
}

#[test]
fn a_proposal_names_the_rows_that_it_would_flip_and_is_saved_as_shown() {
    let mut screen = wide();
    screen.keys("3jjjt").find("helpdesk.jsonl:2 has the undeclared /verbose");
    screen.find("+   \"additionalProperties\": false");
    let Some(Effect::SaveSchema(owner, text)) = screen.keys("s").effects.pop() else { panic!("nothing was saved") };
    let schema: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&*owner.name, &schema["required"]), ("find_ticket", &json!(["ticket_id", "queue"])));
}

#[test]
fn a_diff_folds_what_is_equal_and_marks_the_change_in_a_line() {
    let arguments = |note: &str| json!({"a": {"b": [1, 2, 3, 4, 5, 6, 7, 8], "note": note}});
    let log = lines(&[call(1, arguments("hot tea now")), call(2, arguments("hot milk now"))]);
    let mut screen = Screen::new(load(log), 100, 40, "default");
    screen.keys("mkd").find("⋯ 8 equal lines");
    let is_marked = |screen: &Screen, text: &str| screen.cell(text).modifier.contains(Modifier::REVERSED);
    let (x, y) = screen.find("+     \"note\": \"hot milk");
    let marks: String = (x..x + 30)
        .map(|x| &screen.buffer()[(x, y)])
        .filter(|cell| cell.modifier.contains(Modifier::REVERSED))
        .map(|cell| cell.symbol())
        .collect();
    assert!(marks == "milk" && !is_marked(&screen, "+     \"note"), "{marks}");
    assert!(!screen.keys(" ").text().contains("equal lines"));
}
