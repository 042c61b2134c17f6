//! The waits as people read them.

use std::io::{self, Write};

use crate::show::{Column, Table, count, omitted, percent, ranges, safe, time};

use super::answer::{Cause, Place, Waits};
use crate::waits::Kind;
use crate::waits::overview::NO_LINKS;

/// How many causes are shown under each place, and the least share that one must have.
const CAUSES_SHOWN: usize = 3;
const LEAST_SHARE: f64 = 0.05;

impl Kind {
    /// Its name in a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Barrier => "at barrier",
            Self::Collective => "at collective",
            Self::Dependency => "for a task",
        }
    }
}

impl Waits {
    /// The main cause in one sentence, if anything is to blame.
    fn headline(&self) -> Option<String> {
        let cause = self.causes.first()?;
        let (name, lost) = (&cause.function.name, time(cause.lost as f64));
        let (culprits, share) = (self.culprits(cause), percent(cause.share));
        Some(format!("{name} on {culprits} causes {share} of the waiting ({lost})."))
    }

    /// Writes the waits for people, in `width` columns if that is given.
    pub fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        self.overview.write_text(out)?;
        if !self.overview.has_links() {
            return writeln!(out, "{NO_LINKS}");
        } else if self.places.is_empty() && self.omitted == 0 {
            return writeln!(out, "Nobody waited.");
        }
        let (lost, share) = (time(self.lost as f64), percent(self.lost_share));
        writeln!(out, "Waiting took {lost}, summed over threads: {share} of their time.")?;
        if let Some(headline) = self.headline() {
            writeln!(out, "{}", safe(&headline))?;
        }
        if self.below_clock_error > 0 {
            let uncertain = time(self.below_clock_error as f64);
            writeln!(
                out,
                "{uncertain} is in waits shorter than the clock error, and blamed on nobody."
            )?;
        }
        writeln!(out)?;
        self.places_table().write(out, width)?;
        if !self.causes.is_empty() {
            writeln!(out)?;
            self.causes_table().write(out, width)?;
        }
        omitted(out, self.omitted)
    }

    fn culprits(&self, cause: &Cause) -> String {
        let (noun, numbers) = match self.overview.rank_count {
            1 => ("thread", ranges(cause.culprits.iter().map(|culprit| culprit.thread))),
            _ => ("rank", cause.ranks.clone()),
        };
        format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.brief())
    }

    fn places_table(&self) -> Table {
        let mut table = Table::new([
            Column::figure("lost"),
            Column::figure("waits"),
            Column::text("kind"),
            Column::name("waiting in"),
            Column::text("for"),
            Column::name("which was in"),
        ]);
        for place in &self.places {
            self.add_finding(&mut table, place);
        }
        table
    }

    /// A row, and more under it for its source place and its lesser causes.
    fn add_finding(&self, table: &mut Table, place: &Place) {
        let Place { lost, waits, kind, waiting_in, call, causes, .. } = place;
        let describe = |cause: &Cause| {
            [self.culprits(cause), format!("{} ({})", cause.function.name, percent(cause.share))]
        };
        let call = call.as_ref().map(|call| format!(" > {call}")).unwrap_or_default();
        let waiting = format!("{}{call}", waiting_in.name);
        let facts = [time(*lost as f64), count(*waits), kind.describe().to_owned(), waiting];
        let main = causes.first().map_or(["nobody".to_owned(), String::new()], describe);
        table.row(facts.into_iter().chain(main));

        let mut place = Some(waiting_in.place()).filter(|place| !place.is_empty());
        let lesser = causes.iter().take(CAUSES_SHOWN).skip(1).filter(|c| c.share >= LEAST_SHARE);
        let mut lesser = lesser.map(describe).peekable();
        while place.is_some() || lesser.peek().is_some() {
            let place = place.take().map(|place| format!("  {place}")).unwrap_or_default();
            let facts = [String::new(), String::new(), String::new(), place];
            table.row(facts.into_iter().chain(lesser.next().into_iter().flatten()));
        }
    }

    fn causes_table(&self) -> Table {
        let mut table = Table::new([
            Column::figure("caused"),
            Column::figure("share"),
            Column::figure("via others"),
            Column::name("function"),
            Column::text("on"),
            Column::text("place"),
        ]);
        for cause in &self.causes {
            table.row([
                time(cause.lost as f64),
                percent(cause.share),
                percent(crate::waits::share(cause.indirect, cause.lost)),
                cause.function.name.clone(),
                self.culprits(cause),
                cause.function.place(),
            ]);
        }
        table
    }
}
