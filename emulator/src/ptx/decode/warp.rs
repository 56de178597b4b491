//! Instructions in which the lanes of a warp exchange values.

use super::Decoder;
use super::memory::integer_update;
use crate::ptx::Result;
use crate::ptx::program::{Exchange, Lanes, Op, SINK, ZERO};
use crate::ptx::types::Type;

impl Lanes {
    fn numbers(&self) -> impl Iterator<Item = usize> {
        (0..32).filter(|lane| self.members >> lane & 1 == 1)
    }

    /// The members whose value passes a test, as a mask.
    fn ballot(&self, test: impl Fn(u64) -> bool) -> u64 {
        self.numbers()
            .filter(|&lane| test(self.values[lane]))
            .fold(0, |mask, lane| mask | 1 << lane)
    }
}

fn shuffle(mode: &str) -> Option<Exchange> {
    // Gives the lane to read, from the reader, the operand and the mask of the segment bits.
    let pick: fn(i64, i64, i64) -> i64 = match mode {
        ".up" => |lane, b, _| lane - b,
        ".down" => |lane, b, _| lane + b,
        ".bfly" => |lane, b, _| lane ^ b,
        ".idx" => |lane, b, segment| lane & segment | b & !segment,
        _ => return None,
    };
    let up = mode == ".up";
    Some(Box::new(move |lanes, lane, b, c| {
        let (clamp, segment) = (c as i64 & 31, c as i64 >> 8 & 31);
        let bound = lane as i64 & segment | clamp & !segment;
        let source = pick(lane as i64, b as i64 & 31, segment);
        let in_range = if up { source >= bound } else { source <= bound };
        [
            lanes.values[if in_range { source as usize } else { lane }],
            in_range.into(),
        ]
    }))
}

fn vote(mode: &str) -> Option<Exchange> {
    let decide: fn(u64, u64) -> u64 = match mode {
        ".all" => |votes, members| (votes == members).into(),
        ".any" => |votes, _| (votes != 0).into(),
        ".uni" => |votes, members| (votes == 0 || votes == members).into(),
        ".ballot" => |votes, _| votes,
        _ => return None,
    };
    Some(Box::new(move |lanes, _, _, _| {
        [
            decide(lanes.ballot(|value| value & 1 == 1), lanes.members.into()),
            0,
        ]
    }))
}

fn matching(mode: &str, ty: Type) -> Option<Exchange> {
    let any = [".all", ".any"].iter().position(|&known| known == mode)? == 1;
    Some(Box::new(move |lanes, lane, _, _| {
        let same = lanes.ballot(|value| ty.extend(value) == ty.extend(lanes.values[lane]));
        if any || same == lanes.members.into() {
            [same, 1]
        } else {
            [0, 0]
        }
    }))
}

fn reduction(operation: &str, ty: Type) -> Option<Exchange> {
    let update = integer_update(operation, ty).filter(|_| ty.format().is_none())?;
    Some(Box::new(move |lanes, _, _, _| {
        [
            lanes
                .numbers()
                .map(|lane| lanes.values[lane])
                .reduce(|a, b| update(a, b, 0))
                .unwrap_or(0),
            0,
        ]
    }))
}

impl Decoder<'_, '_, '_> {
    pub(super) fn warp(&mut self) -> Result {
        let mut operands = self.operands;
        let mut mask = None;
        if self.flag(".sync") {
            let (last, rest) = operands.split_last().ok_or_else(|| self.mismatch())?;
            (mask, operands) = (Some(self.builder.source(last, Type::U32)?), rest);
        }
        let ty = if self.name == "bar" {
            Type::U32
        } else {
            self.ty()?
        };
        let (exchange, count) = match self.name {
            "shfl" => (self.take(shuffle), 4),
            "vote" => (self.take(vote), 2),
            "match" => (self.take(|mode| matching(mode, ty)), 2),
            "redux" => (self.take(|operation| reduction(operation, ty)), 2),
            // `bar.warp.sync` is `activemask` without the result.
            name => (
                Some(Box::new(|lanes: &Lanes, _, _, _| [u64::from(lanes.members), 0]) as Exchange),
                usize::from(name != "bar"),
            ),
        };
        let exchange = exchange.ok_or_else(|| self.unsupported())?;
        if operands.len() != count {
            return Err(self.mismatch());
        }
        let mut inputs = [ZERO; 3];
        for (input, operand) in inputs.iter_mut().zip(operands.iter().skip(1)) {
            *input = self.builder.source(operand, ty)?;
        }
        let targets = operands
            .first()
            .map_or(Ok([SINK; 2]), |first| self.builder.targets(first))?;
        self.builder.emit(Op::Warp {
            mask,
            inputs,
            targets,
            exchange,
        });
        Ok(())
    }
}
