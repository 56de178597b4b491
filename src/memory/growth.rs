//! Notices that an amount has doubled.

pub struct Growth {
    pub amount: usize,
    /// The least amount since the last doubling.
    least: usize,
    /// Up to this amount, nothing counts as a doubling.
    floor: usize,
}

impl Growth {
    pub const fn above(floor: usize) -> Self {
        Self {
            amount: 0,
            least: 0,
            floor,
        }
    }

    pub fn subtract(&mut self, less: usize) {
        self.amount -= less;
        self.least = self.least.min(self.amount);
    }

    /// Gives true once for each doubling.
    pub fn has_doubled(&mut self) -> bool {
        let has_doubled = self.amount > self.floor.max(2 * self.least);
        if has_doubled {
            self.least = self.amount;
        }
        has_doubled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_from_the_least_amount_since_the_last_doubling() {
        let mut growth = Growth::above(4);
        let doublings = |growth: &mut Growth, to: usize| {
            let steps = growth.amount + 1..=to;
            Vec::from_iter(steps.filter(|&amount| {
                growth.amount = amount;
                growth.has_doubled()
            }))
        };
        assert_eq!(doublings(&mut growth, 30), [5, 11, 23]);
        growth.subtract(27);
        assert_eq!(doublings(&mut growth, 20), [7, 15]);
    }
}
