//! What a request's URL says that its body does not.

/// The model, for Bedrock and Gemini, which name it only there. Otherwise "".
pub(super) fn model(url: &str) -> String {
    let path = url.split('?').next().unwrap_or_default();
    let on_bedrock = path.split_once("/model/").and_then(|(_, rest)| rest.rsplit_once('/'));
    let on_gemini = || path.split_once("/models/").and_then(|(_, rest)| rest.rsplit_once(':'));
    let name = on_bedrock.or_else(on_gemini).map_or("", |(name, _)| name);
    percent_encoding::percent_decode_str(name).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_path_that_names_a_model_gives_one() {
        let table = [
            ("https://bedrock.example/model/us.nova-v1%3A0/converse-stream", "us.nova-v1:0"),
            ("/v1beta/models/gemini-x:streamGenerateContent?alt=sse&key=a:b", "gemini-x"),
            ("/v1/models/gpt-x", ""),
            ("/v1/chat/completions?next=/model/a/b", ""),
        ];
        table.iter().for_each(|(url, wanted)| assert_eq!(super::model(url), *wanted));
    }
}
