//! What blocked threads wait for, in words.

use std::io::{self, Write};

use tau_analysis::live::stacks::{Deadlock, Stacks, Thread};
use tau_text::line;

pub fn write_text(stacks: &Stacks, out: &mut dyn Write, one_rank: bool) -> io::Result<()> {
    for Deadlock { node, context, threads, is_cycle } in &stacks.deadlocks {
        let rank = if one_rank { String::new() } else { format!(" on rank {node}") };
        let process = if *context == 0 { String::new() } else { format!(" in process {context}") };
        writeln!(
            out,
            "\n{}{process}{rank}:",
            if *is_cycle { "Deadlock" } else { "Possible deadlock" }
        )?;
        let all: Vec<&Thread> = stacks.groups.iter().flat_map(|group| &group.threads).collect();
        for number in threads {
            let thread = all
                .iter()
                .find(|it| (it.node, it.context, it.thread) == (*node, *context, *number));
            let Some(blocked) = thread.and_then(|thread| thread.blocked.as_ref()) else { continue };
            let place = Some(blocked.waiting_in.place()).filter(|place| !place.is_empty());
            let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
            let (function, what) =
                (&blocked.waiting_in.name, blocked.awaited().unwrap_or_default());
            line(out, &format!("  Thread {number} waits in {function}{place} for {what}."))?;
        }
        if !is_cycle {
            writeln!(
                out,
                "These locks do not record their holders. Look for a guard that is alive in one of the stacks above."
            )?;
        }
    }
    Ok(())
}
