//! Whether a rate of failure has really changed. `compare`, baselines and `drift --by` all decide and rank here.

use std::cmp::Ordering;

use statrs::distribution::{Discrete, Hypergeometric};
use statrs::statistics::{Max, Min};

use crate::text::{grouped, percent};

/// The chance of any false alarm in one comparison, over all its groups.
const SIGNIFICANCE: f64 = 0.05;

/// A group's rows, among those of its tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub count: usize,
    pub rows: usize,
    pub breaches: usize,
}

impl Rate {
    pub fn share(self) -> f64 {
        self.count as f64 / self.rows.max(1) as f64
    }

    /// "2% of 400", or a dash if there are no rows.
    pub fn in_words(self) -> String {
        if self.rows == 0 {
            "–".into()
        } else {
            format!("{} of {}", percent(self.count, self.rows), grouped(self.rows))
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { count: self.count + other.count, rows: self.rows + other.rows, breaches: self.breaches + other.breaches }
    }
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Trend {
    Worse,
    /// Its tool had no rows before.
    New,
    Same,
    Better,
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub before: Rate,
    pub after: Rate,
    /// It is not corrected for the number of groups.
    pub p_value: f64,
    pub trend: Trend,
}

impl Change {
    /// `groups` is how many are compared at once, for which the test is corrected by Bonferroni's method.
    pub fn new(before: Rate, after: Rate, groups: usize) -> Self {
        let p_value = fishers_exact(before, after);
        let trend = match p_value * (groups as f64) < SIGNIFICANCE {
            _ if before.rows == 0 => Trend::New,
            true if after.share() > before.share() => Trend::Worse,
            true => Trend::Better,
            false => Trend::Same,
        };
        Self { before, after, p_value, trend }
    }

    pub fn unchanged(rate: Rate) -> Self {
        Self { before: rate, after: rate, p_value: 1.0, trend: Trend::Same }
    }

    /// Such as "+9.0 pts worse". A change that may be chance gets no word.
    pub fn in_words(&self) -> String {
        let word = if self.trend == Trend::Same { "" } else { self.trend.into() };
        format!("{:+.1} pts {word}", 100.0 * self.difference()).trim_end().into()
    }

    /// How much the rate rose, from -1 to 1. It is 0 unless both sides have rows.
    pub fn difference(&self) -> f64 {
        if self.before.rows.min(self.after.rows) == 0 { 0.0 } else { self.after.share() - self.before.share() }
    }

    pub fn has_first_breach(&self) -> bool {
        self.after.breaches > 0 && self.before.breaches == 0
    }

    /// The worst comes first: by trend, and then by how sure it is that the rate rose.
    pub fn rank(&self, other: &Self) -> Ordering {
        // It is rounded, so that equal p-values are not ordered by the noise in their sums.
        let evidence = |change: &Self| {
            (-1e6 * change.p_value.max(f64::MIN_POSITIVE).ln() * change.difference().signum()).round() as i64
        };
        (self.trend.cmp(&other.trend))
            .then(other.has_first_breach().cmp(&self.has_first_breach()))
            .then(evidence(other).cmp(&evidence(self)))
            .then(other.difference().total_cmp(&self.difference()))
            .then(other.after.count.cmp(&self.after.count))
    }
}

/// The two-sided test. The library's own sums probabilities that overflow past about 1,000 rows, so this sums their logarithms.
fn fishers_exact(before: Rate, after: Rate) -> f64 {
    /// Tables that are equally likely may differ by rounding.
    const TOLERANCE: f64 = 1e-7;
    let both = before.plus(after);
    let Ok(tables) = Hypergeometric::new(both.rows as u64, both.count as u64, after.rows as u64) else { return 1.0 };
    let observed = tables.ln_pmf(after.count as u64);
    let chances = (tables.min()..=tables.max()).map(|count| tables.ln_pmf(count));
    chances.filter(|chance| *chance <= observed + TOLERANCE).map(f64::exp).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(count: usize, rows: usize) -> Rate {
        Rate { count, rows, breaches: 0 }
    }

    #[test]
    fn the_test_gives_the_textbook_values_and_holds_for_large_logs() {
        assert!((fishers_exact(rate(3, 4), rate(1, 4)) - 34.0 / 70.0).abs() < 1e-9);
        assert!((fishers_exact(rate(0, 5), rate(5, 5)) - 2.0 / 252.0).abs() < 1e-9);
        assert!(fishers_exact(rate(5000, 100_000), rate(5010, 100_000)) > 0.9);
        assert!(fishers_exact(rate(5000, 100_000), rate(5500, 100_000)) < 1e-6);
    }

    #[test]
    fn one_failure_in_two_calls_ranks_below_a_real_rise_and_above_a_fall() {
        let changes = [(rate(40, 400), rate(4, 400)), (rate(0, 2), rate(1, 2)), (rate(4, 400), rate(40, 400))];
        let mut changes = changes.map(|(before, after)| Change::new(before, after, 3));
        changes.sort_by(Change::rank);
        assert_eq!(changes.map(|change| change.trend), [Trend::Worse, Trend::Same, Trend::Better]);
    }
}
