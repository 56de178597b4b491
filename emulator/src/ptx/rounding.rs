//! Floating-point formats and IEEE rounding modes.
//!
//! Every format is computed in `f64`. An [`Exact`] also knows on which side of that `f64` the true
//! result lies, which is all that is needed to round it once, to any format in any mode.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Format {
    F16,
    BF16,
    F32,
    F64,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Mode {
    Nearest,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy)]
pub struct Exact {
    nearest: f64,
    /// Has the sign of the true result minus `nearest`; zero or NaN if they are equal.
    error: f64,
}

impl Mode {
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

impl From<f64> for Exact {
    fn from(nearest: f64) -> Self {
        Self {
            nearest,
            error: 0.0,
        }
    }
}

impl Exact {
    pub fn integer(value: i128) -> Self {
        let nearest = value as f64;
        Self {
            nearest,
            error: (value - nearest as i128) as f64,
        }
    }

    pub fn sum(a: f64, b: f64) -> Self {
        let nearest = a + b;
        let b_part = nearest - a;
        Self {
            nearest,
            error: (a - (nearest - b_part)) + (b - b_part),
        }
    }

    pub fn product(a: f64, b: f64) -> Self {
        Self {
            nearest: a * b,
            error: a.mul_add(b, -(a * b)),
        }
    }

    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        let (nearest, product) = (a.mul_add(b, c), Self::product(a, b));
        let sum = Self::sum(product.nearest, c);
        Self {
            nearest,
            error: (sum.nearest - nearest) + (sum.error + product.error),
        }
    }

    pub fn quotient(a: f64, b: f64) -> Self {
        Self {
            nearest: a / b,
            error: (-(a / b)).mul_add(b, a) * b.signum(),
        }
    }

    pub fn root(a: f64) -> Self {
        let nearest = a.sqrt();
        Self {
            nearest,
            error: (-nearest).mul_add(nearest, a),
        }
    }

    /// The `f64` values on either side of the true result, which are the same if it is one.
    fn bracket(self) -> (f64, f64) {
        match self.nearest {
            nearest if !nearest.is_finite() => (nearest, nearest),
            nearest if self.error > 0.0 => (nearest, nearest.next_up()),
            nearest if self.error < 0.0 => (nearest.next_down(), nearest),
            nearest => (nearest, nearest),
        }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The number of fraction bits, and the exponent of the smallest normal value.
    fn layout(self) -> (i32, i32) {
        match self {
            Self::F16 => (10, -14),
            Self::BF16 => (7, -126),
            Self::F32 => (23, -126),
            Self::F64 => (52, -1022),
        }
    }

    pub fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < power_of_two(self.layout().1)
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::BF16 => Self::F32.decode(bits << 16),
            Self::F16 => {
                let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
                let magnitude = match exponent {
                    0 => fraction * power_of_two(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    _ => (1024.0 + fraction) * power_of_two(exponent - 25),
                };
                if bits & 0x8000 == 0 {
                    magnitude
                } else {
                    -magnitude
                }
            }
        }
    }

    pub fn encode(self, value: Exact, mode: Mode) -> u64 {
        let (below, above) = value.bracket();
        if self == Self::F64 {
            return f64::to_bits(match mode {
                Mode::Nearest => value.nearest,
                Mode::Zero if below < 0.0 => above,
                Mode::Zero | Mode::Down => below,
                Mode::Up => above,
            });
        }
        // The odd neighbour is never a tie or a value of a narrower format, so it rounds as the
        // true result does.
        let value = if below.to_bits() & 1 == 1 {
            below
        } else {
            above
        };
        let sign = 1 << (self.bits() - 1);
        if value.is_nan() {
            return sign - 1;
        }
        let (fraction_bits, min_exponent) = self.layout();
        let infinity = (sign - 1) >> fraction_bits << fraction_bits;
        let exponent = ((value.to_bits() >> 52 & 0x7FF) as i32 - 1023).clamp(min_exponent, 200);
        let units = mode
            .to_integer(value * power_of_two(fraction_bits - exponent))
            .abs();
        let magnitude =
            (((exponent - min_exponent) as u64) << fraction_bits).saturating_add(units as u64);
        let stays_finite = value.is_finite() && mode.to_integer(0.75_f64.copysign(value)) == 0.0;
        magnitude.min(infinity - u64::from(stays_finite))
            | if value.is_sign_negative() { sign } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_agrees_with_the_hardware() {
        let mut bits = 1_u64;
        for _ in 0..100_000 {
            bits = bits
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let [a, b, c] =
                [bits >> 32, bits >> 16, bits >> 5].map(|bits| f32::from_bits(bits as u32));
            let expected = a.mul_add(b, c);
            let actual =
                Format::F32.encode(Exact::fused(a.into(), b.into(), c.into()), Mode::Nearest);
            assert!(
                expected.is_nan() || actual == expected.to_bits().into(),
                "{a} * {b} + {c}"
            );
        }
    }

    #[test]
    fn every_half_survives_a_round_trip() {
        for bits in (0..=0xFFFF).filter(|bits| bits & 0x7FFF <= 0x7C00) {
            assert_eq!(
                Format::F16.encode(Format::F16.decode(bits).into(), Mode::Zero),
                bits
            );
        }
    }

    #[test]
    fn directed_modes_see_what_f64_drops() {
        let round = |format: Format, value, mode| format.decode(format.encode(value, mode));
        let sum = Exact::sum(-1.0, 1e-40);
        assert_eq!(round(Format::F64, sum, Mode::Zero), (-1.0_f64).next_up());
        assert_eq!(
            round(Format::F32, sum, Mode::Up),
            (-1.0_f32).next_up().into()
        );
        assert_eq!(round(Format::F32, sum, Mode::Down), -1.0);
        assert_eq!(round(Format::F16, 1e9.into(), Mode::Zero), 65504.0);
        assert_eq!(round(Format::F16, 1e9.into(), Mode::Nearest), f64::INFINITY);
    }
}
