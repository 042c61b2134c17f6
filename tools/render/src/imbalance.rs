//! The load balance as text.

use std::io::{self, Write};

use tau_model::Unit;

use tau_analysis::imbalance::{Diagnosis, Imbalance, Members, Reason, Uneven};
use tau_text::{Column, Table, line, plural};

/// A function is called uneven if its excess is over this share of the busiest worker's work.
const NOTABLE_EXCESS: f64 = 0.05;

/// Writes the answer for people, in `width` columns if that is given.
pub fn write_text(answer: &Imbalance, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    heading(answer).iter().try_for_each(|text| line(out, text))?;
    let table = table(answer);
    if !table.is_empty() {
        writeln!(out)?;
        table.write(out, width)?;
        tau_text::omitted(out, answer.omitted)?;
        writeln!(out, "min, mean and max are over all {}.", workers(answer, answer.count))?;
    }
    writeln!(out)?;
    line(out, &conclusion(answer))
}

/// Who is slow and why, in a sentence or two.
pub fn conclusion(answer: &Imbalance) -> String {
    match (&answer.unseen, &answer.slow) {
        (Some(unseen), _) => unseen.sentence("load balance or efficiency"),
        (None, Some(slow)) => verdict(answer, slow),
        (None, None) => no_one_slow(answer),
    }
}

fn workers(answer: &Imbalance, count: u64) -> String {
    plural(count, answer.across.noun())
}

/// The first wording for a time, and the second for a count or bytes.
fn words<'a>(answer: &Imbalance, of_time: &'a str, of_amount: &'a str) -> &'a str {
    if answer.metric.unit == Unit::Nanoseconds { of_time } else { of_amount }
}

fn heading(answer: &Imbalance) -> Vec<String> {
    let wall =
        answer.wall.map_or(answer.metric.name.clone(), |wall| tau_text::time(wall) + " wall");
    let (mean, max) = (answer.metric.show(answer.mean_work), answer.metric.show(answer.max_work));
    let (workers, balance) = (workers(answer, answer.count), answer.load_balance.unwrap_or(0.0));
    let of_work = answer
        .load_balance
        .map(|_| format!(". Load balance {balance:.2} (mean work {mean}, max {max})"));
    let efficiency = answer.parallel_efficiency.zip(answer.communication_efficiency);
    let lines = [
        answer.partial.as_ref().map(|partial| partial.sentence()),
        Some(format!("{}: {workers}, {wall}{}", answer.run, of_work.unwrap_or_default())),
        answer.between_ranks.zip(answer.within_ranks).map(|(between, within)| {
            format!("The load balance is {between:.2} between the ranks, and {within:.2} within them")
        }),
        efficiency.map(|(parallel, rest)| {
            format!("Parallel efficiency {parallel:.2} = load balance {balance:.2} x communication efficiency {rest:.2}")
        }),
        answer.main_left_out.then(|| {
            "The main thread takes no part in the others' work, and is left out.".to_owned()
        }),
        (answer.occasional_threads > 0).then(|| {
            let threads = plural(answer.occasional_threads, "thread");
            format!("Left out: {threads} with little work, in another pool or in only a few parallel regions.")
        }),
    ];
    lines.into_iter().flatten().collect()
}

fn table(answer: &Imbalance) -> Table {
    let figures = ["max - mean", "min", "mean", "max"].map(Column::figure);
    let slowest = words(answer, "slowest", "highest");
    let slowest = Column::text(format!("{slowest} {}s", answer.across.noun()));
    let rest = [
        Column::name("function"),
        Column::name("place"),
        slowest,
        Column::text("compared with the others"),
    ];
    let mut table = Table::new(figures.into_iter().chain(rest));
    let mut add = |row: &Uneven, excess: String, slowest: String, remark: String| {
        let spread = [row.min, row.mean, row.max].map(|value| answer.metric.show(value));
        let rest = [row.function.name.clone(), row.function.place(), slowest, remark];
        table.row([excess].into_iter().chain(spread).chain(rest));
    };
    for row in &answer.causes {
        add(row, answer.metric.show(row.excess), member_list(&row.slowest), remark(answer, row));
    }
    for row in &answer.waiting {
        add(row, String::new(), String::new(), "(waiting, not the cause)".to_owned());
    }
    table
}

fn remark(answer: &Imbalance, row: &Uneven) -> String {
    let (long, no_slower) =
        (words(answer, "long", "much"), words(answer, "no slower", "no more in each"));
    match (row.calls_ratio, row.per_call_ratio) {
        (Some(calls), Some(each)) if (0.95..1.05).contains(&calls) => {
            format!("as many calls, each {each:.2}x as {long}")
        }
        (Some(calls), Some(each)) if each < 1.05 => {
            format!("{calls:.2}x the calls, {no_slower}")
        }
        (Some(calls), Some(each)) => {
            format!("{calls:.2}x the calls, each {each:.2}x as {long}")
        }
        _ if row.ran_on < answer.count => {
            format!("runs on {} of {}", tau_text::count(row.ran_on), workers(answer, answer.count))
        }
        _ => String::new(),
    }
}

fn no_one_slow(answer: &Imbalance) -> String {
    let (noun, slow) = (answer.across.noun(), words(answer, "is slow", "stands out"));
    match answer.causes.first().filter(|cause| cause.excess > NOTABLE_EXCESS * answer.max_work) {
        None => format!("No {noun} {slow}."),
        Some(_) if answer.metric.unit != Unit::Nanoseconds => {
            format!("No {noun} {slow} over the whole run, but the functions above are uneven.")
        }
        Some(_) => format!(
            "No {noun} is slow over the whole run, but the functions above are uneven: \
             that costs time wherever the {noun}s wait for each other between them."
        ),
    }
}

fn verdict(answer: &Imbalance, slow: &Diagnosis) -> String {
    let each = slow.workers.count / slow.workers.ranks.as_ref().map_or(1, |it| it.len().max(1));
    let plural = if each == 1 { "" } else { "s" };
    let ratio = slow.ratio.map(|ratio| format!(", {ratio:.2}x the others")).unwrap_or_default();
    let hosts = tau_analysis::choices(slow.hosts.iter().map(String::as_str));
    let reason = match slow.reason {
        Reason::MoreCalls => words(
            answer,
            "More work, not a slower host: more calls at the same speed.",
            "Mostly more calls.",
        )
        .into(),
        Reason::NotRunning => {
            "Mostly time off the processor, not more work: a shared core, or calls that block."
                .into()
        }
        Reason::OtherFunctions => "Mostly functions that the others do not run.".into(),
        Reason::LongerCalls => words(
            answer,
            "More work, not a slower host: mostly larger calls.",
            "Mostly more in each call.",
        )
        .into(),
        Reason::SlowerHost => {
            format!(
                "All calls are slower on {hosts}: a slower or busier host, \
             unless the share of the data is larger."
            )
        }
        Reason::SlowerCore => "All calls are slower: a slower or shared core, \
                               unless the share of the data is larger."
            .into(),
        Reason::Unclear => "Mostly longer calls: larger ones, or a slower or shared core.".into(),
    };
    let advice = match slow.lacks_cpu_time
        && !matches!(slow.reason, Reason::MoreCalls | Reason::LongerCalls | Reason::NotRunning)
    {
        true => " TAU_METRICS=TIME,CPU_TIME tells work from time off the processor.",
        false => "",
    };
    format!(
        "{}: {}{plural} {}{ratio}. {reason}{advice}",
        words(answer, "Slow", "Highest"),
        answer.across.noun(),
        match (&slow.workers.ranks, slow.workers.groups.first()) {
            (Some(ranks), Some((_, threads))) => {
                let plural = if ranks.len() == 1 { "" } else { "s" };
                format!("{} of rank{plural} {}", threads.brief(), ranks.brief())
            }
            _ => member_list(&slow.workers),
        }
    )
}

fn member_list(members: &Members) -> String {
    const SHOWN: usize = 3;
    let group =
        |(prefix, numbers): &(String, tau_text::Ranges)| format!("{prefix}{}", numbers.brief());
    let shown: Vec<_> = members.groups.iter().take(SHOWN).map(group).collect();
    let more = if members.truncated || members.groups.len() > SHOWN { " …" } else { "" };
    shown.join(" ") + more
}
