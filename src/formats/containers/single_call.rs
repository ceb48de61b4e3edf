//! One call or card by itself, as a host hands it to `driftgate gate`.

use super::Decoder;
use crate::formats::apis;
use crate::formats::event::*;
use crate::json::Node;

impl Decoder {
    /// Makes the batch hold only the call or card that `node` is or has. Anything else in it, such as a schema or a
    /// result, must not bear on the verdict. Returns how many there are.
    pub fn single_call(&mut self, node: Node) -> usize {
        self.clear();
        self.out.begin(RecordMeta::default());
        if !apis::bare_call(&mut self.out, node) {
            self.search(node, "");
        }
        let events = std::mem::take(&mut self.out.batch.events).into_iter().filter_map(|event| match event {
            Event::HostCopy(call)
            | Event::CallOrRepeat(call)
            | Event::Stream(StreamEvent::Delta(Delta { part: Part::WholeCall(call), .. })) => Some(Event::Call(call)),
            Event::Record(_) | Event::Call(_) | Event::Rpc(RpcEvent::Call { .. }) => Some(event),
            Event::Answer(answer) => Some(Event::Answer(Answer { finality: Finality::Final, ..answer })),
            _ => None,
        });
        self.out.batch.events = events.collect();
        self.out.batch.events.iter().filter(|event| !matches!(event, Event::Record(_))).count()
    }
}
