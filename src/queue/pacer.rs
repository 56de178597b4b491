//! Decides when a queue submits what it has gathered.
//!
//! A *run* is a series of calls with no pause and no wait between them. Holding work back pays
//! only if more is about to follow, so the pacer expects a run to be like the last two that began
//! with the same kernel. It cuts a run into groups by position and not by the clock, which gives a
//! repeated run the same groups, and so the same chains, each time.

use std::sync::LazyLock;
use std::time::Instant;

/// The longest group. A loop of up to six kernels makes the same pattern in every one.
pub const LONGEST: u32 = 60;
/// A longer gap between calls, in nanoseconds, ends a run: a plain launch takes about as long.
const PAUSE: u64 = 4000;
/// With a mean gap above this, large groups would leave the device waiting for the host.
const SLOW_GAP: u64 = 1000;
/// The longest group of a slow run, which then fills within the watcher's limit.
const LONGEST_WHEN_SLOW: u32 = 16;
/// Where the first groups of a fast run end. Each gives the device work while the next gathers.
const FIRST_ENDS: [u32; 2] = [8, 24];
/// How many first operations are remembered.
const REMEMBERED: usize = 16;

/// Nanoseconds since some moment; never 0.
#[inline]
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// The last two runs that began with one operation.
#[derive(Clone, Copy, Default)]
struct History {
    first: u64,
    lengths: [u32; 2],
    slow: bool,
}

#[derive(Clone, Default)]
pub struct Pacer {
    /// When the latest call returned.
    last_call: u64,
    /// The calls in the run so far, and the sum of the gaps between them.
    position: u32,
    gaps: u64,
    /// The calls in the group so far.
    held: u32,
    expected: History,
    /// Most recently used first.
    histories: Vec<History>,
}

impl Pacer {
    /// Whether a call at `now` is too late to be part of the run.
    #[inline]
    pub fn has_paused(&self, now: u64) -> bool {
        now.saturating_sub(self.last_call) > PAUSE
    }

    /// Counts a call, and returns whether the group ends with it. In a batch, the program has said
    /// that the run is long and fast.
    #[inline]
    pub fn add(&mut self, now: u64, identity: u64, in_batch: bool) -> bool {
        if self.position == 0 {
            self.begin_run(identity);
        } else {
            self.gaps += now.saturating_sub(self.last_call);
        }
        (self.last_call, self.position, self.held) =
            (now, self.position.wrapping_add(1), self.held + 1);
        let expected = self.expected.lengths[0]
            .min(self.expected.lengths[1])
            .max(1);
        let remaining = expected.checked_sub(self.position);
        if remaining == Some(0) && !in_batch || self.held >= LONGEST {
            return true;
        }
        if !in_batch && remaining.map_or_else(|| self.is_slow(), |_| self.expected.slow) {
            return self.position.is_power_of_two()
                || self.position.is_multiple_of(LONGEST_WHEN_SLOW);
        }
        let [first, last] = FIRST_ENDS;
        let at_end = self.position == first
            || self.position >= last && (self.position - last).is_multiple_of(LONGEST);
        // A short remainder joins this group rather than making one of its own.
        at_end
            && remaining
                .is_none_or(|more| more == 0 || more > self.held || self.held + more > LONGEST)
    }

    fn is_slow(&self) -> bool {
        self.gaps > SLOW_GAP * u64::from(self.position.saturating_sub(1))
    }

    fn begin_run(&mut self, first: u64) {
        let known = self
            .histories
            .iter()
            .position(|history| history.first == first);
        self.expected = known.map_or(
            History {
                first,
                ..History::default()
            },
            |index| self.histories.remove(index),
        );
    }

    /// Notes that the group has been submitted.
    pub fn end_group(&mut self) {
        self.held = 0;
    }

    /// Notes that the caller has got control back, so that the driver's time is not taken for a gap.
    pub fn resume(&mut self, now: u64) {
        self.last_call = now;
    }

    #[inline]
    pub fn end_run(&mut self) {
        if self.position == 0 {
            return;
        }
        let History {
            first,
            lengths: [_, latest],
            ..
        } = self.expected;
        self.histories.truncate(REMEMBERED - 1);
        self.histories.insert(
            0,
            History {
                first,
                lengths: [latest, self.position],
                slow: self.is_slow(),
            },
        );
        (self.position, self.gaps) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The groups that a run's own calls submit.
    fn groups(pacer: &mut Pacer, first: u64, calls: u64, gap: u64, in_batch: bool) -> Vec<u32> {
        let mut groups = Vec::new();
        for call in 0..calls {
            if pacer.add(call * gap, first, in_batch) {
                groups.push(pacer.held);
                pacer.end_group();
            }
        }
        pacer.end_group();
        pacer.end_run();
        groups
    }

    fn third_time(calls: u64, gap: u64) -> Vec<u32> {
        let mut pacer = Pacer::default();
        (0..3)
            .map(|_| groups(&mut pacer, 1, calls, gap, false))
            .last()
            .unwrap()
    }

    #[test]
    fn an_unknown_run_starts_the_device_at_once() {
        assert_eq!(
            groups(&mut Pacer::default(), 1, 150, 200, false),
            [1, 7, 16, 60, 60]
        );
        assert_eq!(
            groups(&mut Pacer::default(), 1, 90, 9000, true),
            [8, 16, 60]
        );
    }

    #[test]
    fn a_known_run_is_submitted_by_its_last_call() {
        assert_eq!(
            [1, 8, 16].map(|calls| third_time(calls, 200)),
            [[1], [8], [16]]
        );
        assert_eq!(third_time(64, 200), [8, 16, 40]);
        assert_eq!(third_time(50, 3000), [1, 1, 2, 4, 8, 16, 16, 2]);
    }

    #[test]
    fn runs_are_told_apart_by_their_first_operation() {
        let mut pacer = Pacer::default();
        let mut round =
            || [(1, 8), (2, 1)].map(|(first, calls)| groups(&mut pacer, first, calls, 200, false));
        assert_eq!([round(), round(), round()][2], [[8], [1]]);
    }
}
