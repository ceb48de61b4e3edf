//! Google ADK's spans, which hold a Gemini request and one candidate of its response. Its tools' spans follow GenAI.

use super::{Attributes, Convention, parsed_output, structure};
use crate::formats::EventWriter;
use crate::formats::apis::gemini;

pub(super) const CONVENTION: Convention = Convention { input, output, tool_run: |_| None };

fn input(out: &mut EventWriter, span: &Attributes) {
    structure(span.get("gcp.vertex.agent.llm_request")).iter().for_each(|request| gemini::request(out, request.root()));
}

fn output(out: &mut EventWriter, span: &Attributes) -> bool {
    let response = parsed_output(out, span.get("gcp.vertex.agent.llm_response"));
    let response = response.filter(|response| response.root().is_filled());
    response.inspect(|response| gemini::candidate(out, response.root(), None)).is_some()
}
