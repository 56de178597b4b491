//! Floating-point arithmetic. The approximate instructions are computed in full precision.

use super::Decoder;
use crate::ptx::Result;
use crate::ptx::rounding::{Exact, Format, Mode};
use crate::ptx::types::Type;

/// How an instruction reads and writes values of one format.
#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub mode: Mode,
    pub flush: bool,
    pub saturate: bool,
}

impl Style {
    pub fn plain(format: Format) -> Self {
        Self {
            format,
            mode: Mode::Nearest,
            flush: false,
            saturate: false,
        }
    }

    pub fn read(self, bits: u64) -> f64 {
        let value = self.format.decode(bits);
        if self.flush && self.format.is_subnormal(value) {
            0.0_f64.copysign(value)
        } else {
            value
        }
    }

    pub fn write(self, value: Exact) -> u64 {
        let bits = self.format.encode(value, self.mode);
        let adjusted = match self.read(bits) {
            value if self.saturate && value > 0.0 => value.min(1.0),
            _ if self.saturate => 0.0,
            value if value == 0.0 => value,
            _ => return bits,
        };
        self.format.encode(adjusted.into(), self.mode)
    }
}

/// The smaller value, or the larger. A NaN loses, and -0 is less than +0.
pub fn extreme(a: f64, b: f64, larger: bool) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_lt() == larger) {
        b
    } else {
        a
    }
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn single_bits(value: f32) -> u64 {
    if value.is_nan() {
        0x7FFF_FFFF
    } else {
        value.to_bits().into()
    }
}

impl Decoder<'_, '_, '_> {
    /// Consumes `.rn`, `.rz`, `.rm` or `.rp`, followed by `suffix`.
    pub(super) fn rounding(&mut self, suffix: &str) -> Option<Mode> {
        self.take(|modifier| match modifier.strip_suffix(suffix)? {
            ".rn" => Some(Mode::Nearest),
            ".rz" => Some(Mode::Zero),
            ".rm" => Some(Mode::Down),
            ".rp" => Some(Mode::Up),
            _ => None,
        })
    }

    pub(super) fn style(&mut self, format: Format) -> Style {
        let mode = self.rounding("").unwrap_or(Mode::Nearest);
        Style {
            format,
            mode,
            flush: self.flag(".ftz"),
            saturate: self.flag(".sat"),
        }
    }

    /// Emits `formula` for a scalar type, or for both halves of a packed one.
    fn lanewise<const N: usize>(
        &mut self,
        ty: Type,
        style: Style,
        formula: impl Fn([f64; N]) -> Exact + Send + Sync + 'static,
    ) -> Result {
        let lane = move |inputs: [u64; N], shift: u32| {
            style.write(formula(inputs.map(|bits| style.read(bits >> shift)))) << shift
        };
        if ty.bits == style.format.bits() {
            self.compute([ty; N], move |inputs| lane(inputs, 0))
        } else {
            self.compute([ty; N], move |inputs| lane(inputs, 0) | lane(inputs, 16))
        }
    }

    /// The commonest instructions, which the host can do by itself.
    fn native(&mut self, ty: Type, format: Format) -> Option<Result> {
        let double = f64::from_bits;
        Some(match (self.name, format) {
            ("add", Format::F32) => {
                self.compute([ty; 2], |[a, b]| single_bits(single(a) + single(b)))
            }
            ("sub", Format::F32) => {
                self.compute([ty; 2], |[a, b]| single_bits(single(a) - single(b)))
            }
            ("mul", Format::F32) => {
                self.compute([ty; 2], |[a, b]| single_bits(single(a) * single(b)))
            }
            ("fma", Format::F32) => self.compute([ty; 3], |[a, b, c]| {
                single_bits(single(a).mul_add(single(b), single(c)))
            }),
            ("add", Format::F64) => {
                self.compute([ty; 2], move |[a, b]| (double(a) + double(b)).to_bits())
            }
            ("sub", Format::F64) => {
                self.compute([ty; 2], move |[a, b]| (double(a) - double(b)).to_bits())
            }
            ("mul", Format::F64) => {
                self.compute([ty; 2], move |[a, b]| (double(a) * double(b)).to_bits())
            }
            ("fma", Format::F64) => self.compute([ty; 3], move |[a, b, c]| {
                double(a).mul_add(double(b), double(c)).to_bits()
            }),
            _ => return None,
        })
    }

    pub(super) fn float(&mut self, ty: Type) -> Result {
        let format = ty.format().ok_or_else(|| self.unsupported())?;
        let style = self.style(format);
        if style.mode == Mode::Nearest
            && !style.flush
            && !style.saturate
            && let Some(emitted) = self.native(ty, format)
        {
            return emitted;
        }
        self.one_of(&[".approx", ".full"]);
        match self.name {
            "add" => self.lanewise(ty, style, |[a, b]| Exact::sum(a, b)),
            "sub" => self.lanewise(ty, style, |[a, b]| Exact::sum(a, -b)),
            "mul" => self.lanewise(ty, style, |[a, b]| Exact::product(a, b)),
            "fma" | "mad" => self.lanewise(ty, style, |[a, b, c]| Exact::fused(a, b, c)),
            "div" => self.lanewise(ty, style, |[a, b]| Exact::quotient(a, b)),
            "rcp" => self.lanewise(ty, style, |[a]| Exact::quotient(1.0, a)),
            "sqrt" => self.lanewise(ty, style, |[a]| Exact::root(a)),
            "rsqrt" => self.lanewise(ty, style, |[a]| a.sqrt().recip().into()),
            "sin" => self.lanewise(ty, style, |[a]| a.sin().into()),
            "cos" => self.lanewise(ty, style, |[a]| a.cos().into()),
            "tanh" => self.lanewise(ty, style, |[a]| a.tanh().into()),
            "lg2" => self.lanewise(ty, style, |[a]| a.log2().into()),
            "ex2" => self.lanewise(ty, style, |[a]| a.exp2().into()),
            "abs" => self.lanewise(ty, style, |[a]| a.abs().into()),
            "neg" => self.lanewise(ty, style, |[a]| (-a).into()),
            "copysign" => self.lanewise(ty, style, |[sign, a]| a.copysign(sign).into()),
            "min" | "max" => {
                let (larger, keep_nan) = (self.name == "max", self.flag(".NaN"));
                self.lanewise(ty, style, move |[a, b]| {
                    if keep_nan && (a.is_nan() || b.is_nan()) {
                        f64::NAN
                    } else {
                        extreme(a, b, larger)
                    }
                    .into()
                })
            }
            "testp" => {
                let test = self.take::<fn(Format, f64) -> bool>(|modifier| match modifier {
                    ".finite" => Some(|_, a| a.is_finite()),
                    ".infinite" => Some(|_, a| a.is_infinite()),
                    ".number" => Some(|_, a| !a.is_nan()),
                    ".notanumber" => Some(|_, a| a.is_nan()),
                    ".normal" => Some(|format, a| a.is_finite() && !format.is_subnormal(a)),
                    ".subnormal" => Some(Format::is_subnormal),
                    _ => None,
                });
                let test = test.ok_or_else(|| self.unsupported())?;
                self.compute([ty], move |[a]| test(format, format.decode(a)).into())
            }
            _ => Err(self.unsupported()),
        }
    }
}
