//! Learns which of two ways of doing a job is faster on this machine, under its present load.

use parking_lot::Mutex;

/// Every so many runs go to the slower way, in case things have changed.
const RETRY_EVERY: u32 = 32;
/// The first runs alternate, since a first run of anything is slow.
const OPENING_RUNS: u32 = 4;

pub struct FasterOfTwo(Mutex<Measured>);

struct Measured {
    runs: u32,
    /// Of "no" and "yes", in any unit in which more is better.
    rates: [f64; 2],
}

impl FasterOfTwo {
    pub const fn new() -> Self {
        Self(Mutex::new(Measured {
            runs: 0,
            rates: [0.0; 2],
        }))
    }

    /// The way to take next.
    pub fn choose(&self) -> bool {
        let mut measured = self.0.lock();
        measured.runs = measured.runs.wrapping_add(1);
        if measured.runs <= OPENING_RUNS {
            return measured.runs % 2 == 1;
        }
        (measured.rates[1] >= measured.rates[0]) != measured.runs.is_multiple_of(RETRY_EVERY)
    }

    /// A slow run may be a hiccup, so it counts for less than a fast one.
    pub fn report(&self, way: bool, rate: f64) {
        let known = &mut self.0.lock().rates[usize::from(way)];
        *known = rate.max(0.75 * *known + 0.25 * rate);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settles_on_the_faster_way_and_notices_a_change() {
        let choice = FasterOfTwo::new();
        let yeses = |no: f64, yes: f64| {
            let run = |_: &u32| {
                let way = choice.choose();
                choice.report(way, if way { yes } else { no });
                way
            };
            (0..4 * RETRY_EVERY).filter(run).count()
        };
        assert!(yeses(2.0, 1.0) < 10);
        assert!(yeses(2.0, 3.0) > 90);
    }
}
