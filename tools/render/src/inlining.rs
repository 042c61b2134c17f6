//! The candidates for inlining as text.

use std::io::{self, Write};

use tau_analysis::inlining::{Inlining, Tiny};
use tau_analysis::share;
use tau_text::{Table, count, line, percent, plural};

/// How many members of a cluster are listed.
const MEMBERS: usize = 5;

/// Writes the candidates for people, in `width` columns if that is given.
pub fn write_text(answer: &Inlining, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    answer.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    let [total, cost, most] =
        [answer.total, answer.call_cost, answer.max_work].map(|v| answer.metric.show(v));
    let (run, metric) = (&answer.run, &answer.metric.name);
    line(out, &format!("{run}: {total} {metric} in all; a call is taken to cost {cost}"))?;
    if answer.clusters.is_empty() && answer.utilities.is_empty() && answer.omitted == 0 {
        return writeln!(out, "No function has many calls of at most {most} each (--max-work).");
    }
    writeln!(out)?;
    table(answer).write(out, width)?;
    tau_text::omitted(out, answer.omitted)?;
    match answer.has_paths {
        true => Ok(()),
        false => {
            writeln!(out, "This profile has no call paths, so each function stands alone.")
        }
    }
}

fn table(answer: &Inlining) -> Table {
    let titles = ["saving", "of total", "calls", "work per call", "in utilities"];
    let mut table = Table::of_functions(titles, "function");
    for cluster in &answer.clusters {
        if let [only] = &cluster.members[..]
            && only.function == cluster.head
        {
            table.row(cells(answer, only, only.function.name.clone()));
            continue;
        }
        let utilities = Some(cluster.utility_work).filter(|&work| work > 0.0);
        table.row([
            answer.metric.show(cluster.saving),
            percent(cluster.share),
            count(cluster.calls),
            answer.metric.show(share(cluster.work, cluster.calls as f64)),
            utilities.map(|work| answer.metric.show(work)).unwrap_or_default(),
            format!("into {}", cluster.head.name),
            cluster.head.place(),
        ]);
        for member in cluster.members.iter().take(MEMBERS) {
            table.row(cells(answer, member, format!("  {}", member.function.name)));
        }
        if let more @ 1.. = cluster.members.len().saturating_sub(MEMBERS) {
            let text = format!("  and {}", plural(more as u64, "more function"));
            table.row(titles.map(|_| String::new()).into_iter().chain([text]));
        }
    }
    if !answer.utilities.is_empty() {
        table.note("Utilities, whose work is shared among the clusters that call them:");
    }
    for utility in &answer.utilities {
        table.row(cells(answer, utility, utility.function.name.clone()));
    }
    table
}

fn cells(answer: &Inlining, tiny: &Tiny, name: String) -> [String; 7] {
    [
        answer.metric.show(tiny.saving),
        percent(share(tiny.saving, answer.total)),
        count(tiny.calls),
        answer.metric.show(tiny.work_per_call),
        String::new(),
        name,
        tiny.function.place(),
    ]
}
