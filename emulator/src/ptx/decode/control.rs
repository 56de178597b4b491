//! Branches, calls and barriers.

use super::Decoder;
use crate::ptx::Result;
use crate::ptx::ast::Operand;
use crate::ptx::program::{Barrier, Op, Place, SINK, ZERO};
use crate::ptx::types::Type;

impl Decoder<'_, '_, '_> {
    pub(super) fn control(&mut self) -> Result {
        self.flag(".uni");
        let op = match (self.name, self.operands) {
            ("bra", [label]) => Op::Branch {
                label: self.builder.label(label)?,
            },
            ("brx", [index, table]) if self.flag(".idx") => Op::BranchTable {
                index: self.builder.source(index, Type::U32)?,
                labels: self.builder.branch_table(table)?,
            },
            ("call", [Operand::List(results), function, rest @ ..]) => {
                self.call(results, function, rest)?
            }
            ("call", [function, rest @ ..]) => self.call(&[], function, rest)?,
            ("ret", []) => Op::Return,
            ("exit", []) => Op::Exit,
            ("trap" | "brkpt", []) => Op::Trap,
            ("nanosleep", [time]) if self.flag(".u32") => Op::Sleep {
                nanoseconds: self.builder.source(time, Type::U32)?,
            },
            _ => return Err(self.mismatch()),
        };
        self.builder.emit(op);
        Ok(())
    }

    fn places(&mut self, operands: &[Operand]) -> Result<Vec<Place>> {
        operands
            .iter()
            .map(|operand| self.builder.place(operand))
            .collect()
    }

    fn call(&mut self, results: &[Operand], function: &Operand, rest: &[Operand]) -> Result<Op> {
        let arguments = match rest {
            [Operand::List(arguments), ..] => self.places(arguments)?,
            _ => Vec::new(),
        };
        Ok(Op::Call {
            function: self.builder.callee(function)?,
            arguments,
            results: self.places(results)?,
        })
    }

    pub(super) fn barrier(&mut self) -> Result {
        self.flag(".aligned");
        let op = match self.one_of(&[".warp", ".cluster", ".cta"]) {
            Some(".warp") => return self.warp(),
            Some(".cluster") => {
                self.one_of(&[".release", ".relaxed", ".acquire"]);
                if self.required(&[".arrive", ".wait"])? == ".arrive" {
                    Op::ClusterArrive
                } else {
                    Op::ClusterWait
                }
            }
            _ => Op::Barrier(self.block_barrier()?),
        };
        self.builder.emit(op);
        Ok(())
    }

    fn block_barrier(&mut self) -> Result<Barrier> {
        let kind = self.required(&[".sync", ".arrive", ".red"])?;
        let mut barrier = Barrier {
            id: ZERO,
            threads: ZERO,
            waits: kind != ".arrive",
            vote: ZERO,
            target: SINK,
            reduce: |votes, _| votes,
        };
        let mut operands = self.operands;
        if let (".red", [target, middle @ .., vote]) = (kind, operands) {
            self.ty()?;
            match self.required(&[".popc", ".and", ".or"])? {
                ".and" => barrier.reduce = |votes, voters| (votes == voters).into(),
                ".or" => barrier.reduce = |votes, _| (votes > 0).into(),
                _ => {}
            }
            barrier.vote = self.builder.source(vote, Type::PRED)?;
            barrier.target = self.builder.target(target)?;
            operands = middle;
        }
        let ([id] | [id, _]) = operands else {
            return Err(self.mismatch());
        };
        barrier.id = self.builder.source(id, Type::U32)?;
        if let [_, threads] = operands {
            barrier.threads = self.builder.source(threads, Type::U32)?;
        }
        Ok(barrier)
    }
}
