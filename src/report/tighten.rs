//! What `tighten` says of its proposals.

use std::io;

use super::{Out, Paint};
use crate::json::pointer;
use crate::review::tighten::Proposal;
use crate::store::Store;
use crate::text::{clip, counted, grouped, listed};

const REFUSED_SHOWN: usize = 10;

pub fn text(proposal: &Proposal, store: &Store, out: Out, paint: Paint) -> io::Result<()> {
    let start = if proposal.is_starter { "a starter schema, from" } else { "its own schema, and" };
    writeln!(
        out,
        "{}: {start} {}",
        paint.bold(&store.row(proposal.row).label()),
        counted(proposal.passing, "passing call")
    )?;
    if proposal.outdated > 0 {
        let calls = counted(proposal.outdated, "call");
        writeln!(out, "  {} {calls} that passed only an earlier version of the schema", paint.warning("would fail:"))?;
    }
    if proposal.is_starter {
        let types = proposal.schema["properties"].as_object().into_iter().flatten();
        for (key, rules) in types {
            writeln!(
                out,
                "  {} {}",
                paint.good("+"),
                paint.plain(&format!("/properties/{key}: \"type\": {}", rules["type"]))
            )?;
        }
    }
    for rule in &proposal.rules {
        let added = format!(
            "{}: \"{}\": {}",
            pointer::shown(&rule.subschema),
            rule.keyword,
            clip(&rule.value.to_string(), 300)
        );
        let support = format!("({})", counted(rule.calls, "call"));
        writeln!(out, "  {} {}  {}", paint.good("+"), paint.plain(&added), paint.dim(&support))?;
    }
    if proposal.rules.is_empty() {
        return writeln!(out, "  the calls support no tighter rule\n");
    }
    let still_passing = grouped(proposal.passing - proposal.refused.len());
    writeln!(out, "  validated again: {still_passing} of {} still pass", grouped(proposal.passing))?;
    for (row, keys) in proposal.refused.iter().take(REFUSED_SHOWN) {
        let row = store.row(*row);
        let why = format!("{}:{} has the undeclared {}", row.source().name, row.line(), listed(keys, "and"));
        writeln!(out, "  {} {}", paint.warning("would fail:"), paint.plain(&why))?;
    }
    if proposal.refused.len() > REFUSED_SHOWN {
        let more = counted(proposal.refused.len() - REFUSED_SHOWN, "more call");
        writeln!(out, "  … and {more}, which `check --filter finding:undeclared-key` counts")?;
    }
    writeln!(out)
}
