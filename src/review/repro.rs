//! A failed row as the smallest log that fails in the same way, fit to share.

use serde_json::{Value, json};

use crate::formats::event::{Content, Outcome};
use crate::formats::minimal_log::{Call, MinimalLog, Step};
use crate::gate::Gate;
use crate::ids::Id;
use crate::secrets::{StandIns, without_letter_escapes};
use crate::store::{RowView, Speaker, Status, TimelineEvent};

/// The log's lines. `with_context` adds the conversation before the row.
pub fn log(row: RowView, with_context: bool) -> String {
    let timeline = row.conversation().timeline().iter().map(|entry| entry.event).filter(|_| with_context);
    let (mut history, mut tools) = (Vec::new(), tools_of(row));
    for event in timeline.take_while(|event| *event != TimelineEvent::Row(row.id)) {
        match event {
            TimelineEvent::Message(Speaker::User, text) => history.push(Step::User(row.store.spool.get(text).into())),
            TimelineEvent::Row(id)
                if let earlier = row.store.row(id.index())
                    && !earlier.status().is_notice() =>
            {
                // The row's own tool must stay unknown if it was.
                let is_new = earlier.name() != row.name() && !tools.iter().any(|(name, _)| name == earlier.name());
                tools.extend(definition(earlier).filter(|_| is_new));
                history.push(step(earlier));
            }
            _ => {}
        }
    }
    // A request that ends in the assistant's text asks the model to continue that.
    if matches!(history.last(), Some(Step::Answer(_))) {
        history.push(Step::User(String::new()));
    }
    let is_whole = !matches!(row.content(), Content::CutOff | Content::EndedEarly | Content::Scattered);
    let mut log = MinimalLog {
        model: row.model().unwrap_or("unknown").into(),
        tools,
        card: row.schema().filter(|_| row.is_card()).map(|schema| schema.document().clone()),
        history,
        last: step(row),
        content: if is_whole { Content::Whole } else { row.content() },
    };
    replace_private(&mut log, row);
    log.lines()
}

fn definition(row: RowView) -> Option<(String, Value)> {
    Some((row.tool()?.name.clone(), row.schema()?.document().clone()))
}

/// The row's own tool, or else those that were offered in its place.
fn tools_of(row: RowView) -> Vec<(String, Value)> {
    if !row.is_unknown_tool() || row.has_schema() {
        return definition(row).into_iter().collect();
    }
    // Only a tool that the name resembles can have a say in the cause, so the others need no schema.
    let is_meant = |name: &str| row.verdict().causes.iter().any(|cause| cause.advice.contains(&format!("\"{name}\"")));
    let offered = row.offered_tools().filter(|tool| *tool.name != *row.name()).map(|tool| {
        let schema = tool.schemas.input.filter(|_| is_meant(&tool.name));
        (
            tool.name.to_string(),
            schema.map_or(json!({ "type": "object" }), |id| row.store.registry.get(id).document().clone()),
        )
    });
    let offered: Vec<_> = offered.collect();
    // A request with no list says nothing of its tools, so a list is needed to show that this one is not in it.
    if offered.is_empty() { vec![("another_tool".into(), json!({ "type": "object" }))] } else { offered }
}

fn step(row: RowView) -> Step {
    let text = row.verdict().validated_part(&row.text()).to_owned();
    if row.is_card() {
        return Step::Answer(text);
    }
    let result = row.reply().map(|reply| {
        let flag = match reply.outcome {
            // The small log would prove a breach that the real one does not.
            Outcome::Success if row.gate() == Gate::Fail && row.status() != Status::Breach => None,
            Outcome::Success | Outcome::ErrorAsSuccess => Some(true),
            Outcome::Error => Some(false),
            Outcome::Unknown => None,
        };
        (flag, reply.text.into_owned())
    });
    Step::Call(Call { tool: row.name().into(), arguments: text, result })
}

fn replace_private(log: &mut MinimalLog, row: RowView) {
    let mut texts: Vec<&mut String> = Vec::new();
    for step in log.history.iter_mut().chain([&mut log.last]) {
        match step {
            Step::User(text) | Step::Answer(text) => texts.push(text),
            Step::Call(call) => {
                texts.extend([&mut call.arguments].into_iter().chain(call.result.as_mut().map(|(_, text)| text)))
            }
        }
    }
    texts.iter_mut().for_each(|text| **text = without_letter_escapes(text));
    for schema in log.tools.iter_mut().map(|(_, schema)| schema).chain(&mut log.card) {
        add_strings(schema, &mut texts);
    }
    // A value under a wrong key is known as a credential only in the repair.
    let repair = row.repair();
    let stand_ins = StandIns::of(texts.iter().map(|text| text.as_str()).chain(repair.as_deref()));
    texts.into_iter().for_each(|text| *text = stand_ins.replace(text));
}

fn add_strings<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| add_strings(item, texts)),
        Value::Object(members) => members.values_mut().for_each(|member| add_strings(member, texts)),
        _ => {}
    }
}
