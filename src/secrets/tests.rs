use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::json::Document;

const SECRET: &str = "Zq7hunter2Zq7hunter2";

fn masked(text: &str, scope: MaskScope) -> String {
    Mask::default().log_text(text, scope).into_owned()
}

#[test]
fn credentials_in_records_are_masked_and_json_stays_json() {
    let records = [
        r#"{"transport":{"authorization":"§","headers":{"X-Any":"§"},"env":{"A":"§"},"args":["§"]}}"#,
        r#"{"request_metadata":{"tenant":"§"},"server_url":"https://me:§@host.example/mcp?key=§"}"#,
        r#"{"fields":[{"field_id":"user","value":"§"},{"name":"API_KEY_PROD","value":"§"}]}"#,
        r#"{"requestHeaders":[["x","§"]],"message":"INFO {\"api_key\": \"§\"}"}"#,
        r##"{"arguments":{"argv":["psql","--password","§"],"selector":"#password","text":"§","pasword":"§"}}"##,
        r#"{"sk-§":1,"newPassword2":"§","PGPASSWORD":"§","client_secret_value":"§","secret_b64":"§"}"#,
    ];
    for record in records {
        let hidden = masked(&record.replace('§', SECRET), MaskScope::Record);
        assert!(!hidden.contains("hunter") && Document::parse(&*hidden).is_ok(), "{hidden}");
    }
}

#[test]
fn credentials_in_prose_are_masked() {
    let texts = [
        "export AWS_SECRET_ACCESS_KEY=§ && run",
        "SECRET_KEY = 'two words §'",
        "curl -H 'Authorization: Token §' -H \"Cookie: a=1; id=§\"",
        "curl -u me:§ https://host.example",
        "login --password § --api-key=§",
        "mysql -h db -p§ shop",
        "-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n§",
        "got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.§ back",
        "https://host.example/@me/file?sig=§",
        "postgres://me:a@§@db.example/shop",
        "my password is §",
        "postgres://me:a/§@db.example/shop and Server=db;Pwd=§;",
        "<user>me</user><password>§</password>",
        r#"{"password":"ab"§"}"#,
        r#"{"password" "§"}"#,
        "{'token': '§', 'credentials': {'user': 'me', 'code': '§'}}",
        r#"{"password":"a \" §"#,
        r#"password=ab[1]§ and credentials={"code":"§"}"#,
        r#"body: "{\"api_key\": \"§\"}""#,
    ];
    for text in texts {
        let hidden = masked(&text.replace('§', SECRET), MaskScope::Data);
        assert!(!hidden.contains("hunter") && hidden.contains(MASK), "{hidden}");
    }
}

#[test]
fn names_that_only_resemble_a_credentials_stay_readable() {
    let texts = [
        r#"{"properties":{"password":{"type":"string"}},"required":["password","user"],"arguments":{"args":["-l"]}}"#,
        r#"{"max_tokens":5.0,"page_token":"abc","nextPageToken":"abc","token_count":3,"sort_key":"a","author":"b"}"#,
        "max_tokens=4096, password: Field required, the token is expired, pip install sk-learn-model-selection",
        "https://host.example/@me/file and Basic authentication",
        "Bearer authentication failed for http://host.example:80/@me in docker run -u 1000:1000, has_password=yes",
    ];
    for text in texts {
        assert_eq!(masked(text, MaskScope::Record), text);
    }
}

#[test]
fn a_message_loses_a_credential_even_if_it_was_cut_short() {
    let mask = Mask::of([r#"{"password":"Zq7hunter2\"Zq9other","otp":1234,"token":"a"}"#]);
    let mut message = r#""Zq7hunter2\"Zq…" is a string, "a" is not 12345, and 1234 is"#.to_owned();
    mask.message(&mut message);
    assert_eq!(message, r#""••••••…" is a string, "••••••" is not 12345, and •••••• is"#);
}

#[test]
fn only_impersonal_values_serve_as_examples() {
    let private = [("/api_key", "abc"), ("/to/0", "a@b.example"), ("/contact", "+44 20 7946 0000"), ("/lastName", "X")];
    assert!(private.iter().all(|(path, value)| is_private(path, value)));
    let public = [("/order_id", "A-1042"), ("/at", "2027-01-02T10:00:00Z"), ("/day", "2027-01-02")];
    assert!(public.iter().all(|(path, value)| !is_private(path, value)));
}

/// Texts that hold a credential or nearly do, put inside JSON strings with any of their characters escaped.
fn texts() -> impl Strategy<Value = String> {
    let pieces = vec![
        r#"{"password":"§"}"#,
        r#"{"field_id":1,"value":"§"}"#,
        r#"["--token","§"]"#,
        "a://b:§@c",
        "curl -u a:§",
        "Bearer §",
        "ghp_§",
        "mysql -p§",
        r#"{"plain":"§"}"#,
    ];
    (select(pieces), proptest::collection::vec(0..40_usize, 0..10)).prop_map(|(piece, levels)| {
        levels.into_iter().fold(piece.replace('§', SECRET), |inner, escaped| {
            let written = inner.chars().enumerate().map(|(place, character)| match character {
                _ if place == escaped => format!("\\u{:04X}", u32::from(character)),
                '"' | '\\' | '/' => format!("\\{character}"),
                _ => character.into(),
            });
            format!("[\"{}\"]", written.collect::<String>())
        })
    })
}

proptest! {
    #![proptest_config(crate::json::tests::seeded())]

    #[test]
    fn the_quick_test_hides_no_credential_from_the_scanner(text in texts()) {
        prop_assert_eq!(masked(&text, MaskScope::Data), Scanner::default().masked(&text, MaskScope::Data));
    }
}
