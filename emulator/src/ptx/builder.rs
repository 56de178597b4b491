//! Builds one function: its scopes, registers, frame and labels, and the meaning of operands.

use super::ast::{self, Instruction, Operand, Statement, Variable};
use super::decode::decode;
use super::link::{Linker, Symbol};
use super::program::*;
use super::special::Special;
use super::types::{Space, Type};
use super::{Error, Result};
use crate::attributes::LOCAL_PER_THREAD;
use std::collections::{BTreeSet, HashMap};

/// A function, with what the kernels that reach it need to know.
#[derive(Default)]
pub struct Built {
    pub function: Function,
    pub is_kernel: bool,
    pub callees: BTreeSet<usize>,
    pub calls_indirectly: bool,
    pub shared: BTreeSet<usize>,
    /// An estimate of the 32-bit registers that real hardware would need.
    pub live_words: u32,
}

#[derive(Default)]
struct Scope<'a> {
    symbols: HashMap<String, Symbol>,
    /// Register families such as `%r<9>`, whose members get a slot when first used.
    families: HashMap<&'a str, &'a Variable<'a>>,
    labels: HashMap<&'a str, usize>,
    tables: HashMap<&'a str, &'a [Operand]>,
}

/// The first and the last step that mention a declared register.
struct Lifetime {
    words: i32,
    steps: Option<(usize, usize)>,
}

pub struct Builder<'a, 'l> {
    linker: &'l mut Linker<'a>,
    unit: usize,
    built: Built,
    scopes: Vec<Scope<'a>>,
    constants: HashMap<u64, Slot>,
    lifetimes: HashMap<Slot, Lifetime>,
    line: u32,
    guard: (Slot, u64),
}

const UNGUARDED: (Slot, u64) = (ZERO, 1);

pub fn build<'a>(
    linker: &mut Linker<'a>,
    unit: usize,
    source: &'a ast::Function<'a>,
) -> Result<Built> {
    let function = Function {
        registers: vec![0; FIXED_SLOTS],
        ..Function::default()
    };
    let mut builder = Builder {
        linker,
        unit,
        built: Built {
            function,
            is_kernel: source.is_kernel,
            ..Built::default()
        },
        scopes: vec![Scope::default()],
        constants: HashMap::from([(0, ZERO)]),
        lifetimes: HashMap::new(),
        line: source.line,
        guard: UNGUARDED,
    };
    builder.built.function.parameters = builder.signature(&source.parameters)?;
    builder.built.function.results = builder.signature(&source.results)?;
    builder.block(source.body.as_deref().unwrap_or_default())?;
    builder.emit(Op::Return);
    builder.built.live_words = builder.peak_words();
    Ok(builder.built)
}

pub fn builtin(builtin: Builtin) -> Built {
    let (parameters, results) = match builtin {
        Builtin::Malloc => (1, 1),
        Builtin::Free => (1, 0),
        Builtin::Printf => (2, 1),
        Builtin::AssertFail => (5, 0),
    };
    let places = |count| {
        (FIXED_SLOTS..FIXED_SLOTS + count)
            .map(Place::Register)
            .collect()
    };
    let (guard, skip_if) = UNGUARDED;
    let function = Function {
        steps: [Op::Builtin(builtin), Op::Return]
            .map(|op| Step {
                line: 0,
                guard,
                skip_if,
                op,
            })
            .into(),
        registers: vec![0; FIXED_SLOTS + parameters],
        parameters: places(parameters),
        results: places(results),
        ..Function::default()
    };
    Built {
        function,
        ..Built::default()
    }
}

impl<'a> Builder<'a, '_> {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.line, message)
    }

    fn bad_operand(&self) -> Error {
        self.error("Illegal operand")
    }

    pub fn emit(&mut self, op: Op) {
        let (guard, skip_if) = self.guard;
        self.built.function.steps.push(Step {
            line: self.line,
            guard,
            skip_if,
            op,
        });
    }

    pub fn emit_compute(&mut self, compute: impl Fn(&mut [u64]) + Send + Sync + 'static) {
        self.emit(Op::Compute(Box::new(compute)));
    }

    fn slot(&mut self, initial: u64) -> Slot {
        self.built.function.registers.push(initial);
        self.built.function.registers.len() - 1
    }

    fn constant(&mut self, value: u64) -> Slot {
        let slot = self
            .constants
            .get(&value)
            .copied()
            .unwrap_or_else(|| self.slot(value));
        self.constants.insert(value, slot);
        slot
    }

    fn register(&mut self, ty: Type) -> Symbol {
        let slot = self.slot(0);
        let words = if ty == Type::PRED {
            0
        } else {
            ty.bits.div_ceil(32) as i32
        };
        self.lifetimes.insert(slot, Lifetime { words, steps: None });
        Symbol::Register(slot)
    }

    fn peak_words(&self) -> u32 {
        let mut changes = vec![0; self.built.function.steps.len() + 1];
        for lifetime in self.lifetimes.values() {
            if let Some((first, last)) = lifetime.steps {
                changes[first] += lifetime.words;
                changes[last] -= lifetime.words;
            }
        }
        let live = changes.into_iter().scan(0, |live, change| {
            *live += change;
            Some(*live as u32)
        });
        live.max().unwrap_or(0)
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes
            .last_mut()
            .expect("the parameters' scope is never left")
    }

    fn declare(&mut self, variable: &'a Variable<'a>) -> Result {
        self.line = variable.line;
        let symbol = match variable.space {
            ".reg" if variable.family.is_some() => {
                self.scope().families.insert(variable.name, variable);
                return Ok(());
            }
            ".reg" => self.register(variable.ty),
            ".local" | ".param" => {
                let function = &mut self.built.function;
                let offset = function
                    .frame_bytes
                    .next_multiple_of(variable.align as usize);
                function.frame_bytes = offset + variable.len as usize;
                if function.frame_bytes > LOCAL_PER_THREAD as usize {
                    return Err(self.error("Too much local memory"));
                }
                if variable.space == ".local" {
                    function.local_bytes += variable.len as u32;
                }
                Symbol::Frame(offset, variable.len as usize)
            }
            _ => self.linker.place(self.unit, variable),
        };
        match self.scope().symbols.insert(variable.name.into(), symbol) {
            Some(_) => Err(self.error(format!("Duplicate definition of '{}'", variable.name))),
            None => Ok(()),
        }
    }

    fn signature(&mut self, variables: &'a [Variable<'a>]) -> Result<Vec<Place>> {
        let place = |variable: &'a Variable<'a>| {
            self.declare(variable)?;
            self.place(&Operand::Name(variable.name.into(), 0))
        };
        variables.iter().map(place).collect()
    }

    fn block(&mut self, statements: &'a [Statement<'a>]) -> Result {
        let mut scope = Scope::default();
        for statement in statements {
            match statement {
                Statement::Label(name) => {
                    scope.labels.insert(name, self.built.function.labels.len());
                    self.built.function.labels.push(0);
                }
                Statement::BranchTargets(name, targets) => drop(scope.tables.insert(name, targets)),
                _ => {}
            }
        }
        self.scopes.push(scope);
        for statement in statements {
            match statement {
                Statement::Declare(variable) => self.declare(variable)?,
                Statement::Label(name) => {
                    let label = self.scope().labels[name];
                    self.built.function.labels[label] = self.built.function.steps.len();
                }
                Statement::BranchTargets(..) => {}
                Statement::Block(inner) => self.block(inner)?,
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result {
        self.line = instruction.line;
        self.guard = match &instruction.guard {
            None => UNGUARDED,
            Some(Operand::Not(predicate)) => (self.target(predicate)?, 1),
            Some(predicate) => (self.target(predicate)?, 0),
        };
        decode(self, instruction)?;
        self.guard = UNGUARDED;
        Ok(())
    }

    fn local_symbol(&mut self, name: &str) -> Option<Symbol> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number: Option<u64> = name[stem.len()..].parse().ok();
        for depth in (0..self.scopes.len()).rev() {
            if let Some(&symbol) = self.scopes[depth].symbols.get(name) {
                return Some(symbol);
            }
            if let Some(family) = self.scopes[depth]
                .families
                .get(stem)
                .filter(|family| number.is_some() && number < family.family)
            {
                let symbol = self.register(family.ty);
                self.scopes[depth].symbols.insert(name.into(), symbol);
                return Some(symbol);
            }
        }
        None
    }

    fn symbol(&mut self, name: &str) -> Result<Symbol> {
        let symbol = match self.local_symbol(name) {
            Some(symbol) => symbol,
            None => self.linker.resolve(self.unit, name, self.line)?,
        };
        match symbol {
            Symbol::Register(slot) => {
                let now = self.built.function.steps.len();
                let lifetime = self
                    .lifetimes
                    .get_mut(&slot)
                    .expect("a named register was declared");
                lifetime.steps.get_or_insert((now, now)).1 = now;
            }
            Symbol::Shared(variable) => drop(self.built.shared.insert(variable)),
            Symbol::Function(function) => drop(self.built.callees.insert(function)),
            _ => {}
        }
        Ok(symbol)
    }

    /// A name's value or address, as a register plus an offset, with the space it is known to be in.
    fn locate(&mut self, name: &str, offset: u64) -> Result<Address> {
        let (space, base, start) = match Special::parse(name) {
            Some(read) => (
                Space::Generic,
                self.temporary(|target| Op::Special { target, read }),
                0,
            ),
            None => match self.symbol(name)? {
                Symbol::Register(slot) => (Space::Generic, slot, 0),
                Symbol::Frame(start, _) => (Space::Local, FRAME, start as u64),
                Symbol::Global(address) => (Space::Global, ZERO, address),
                Symbol::Shared(variable) => (
                    Space::Shared,
                    self.temporary(|target| Op::SharedAddress { target, variable }),
                    0,
                ),
                Symbol::Function(index) => (Space::Generic, ZERO, FUNCTION_BASE + index as u64),
                Symbol::Unresolved => return Err(self.bad_operand()),
            },
        };
        Ok(Address {
            space,
            base,
            offset: start.wrapping_add(offset),
        })
    }

    /// Emits a step that computes a new register.
    fn temporary(&mut self, op: impl FnOnce(Slot) -> Op) -> Slot {
        let target = self.slot(0);
        self.emit(op(target));
        target
    }

    fn derive(
        &mut self,
        source: Slot,
        change: impl Fn(u64) -> u64 + Send + Sync + 'static,
    ) -> Slot {
        self.temporary(|target| {
            Op::Compute(Box::new(move |registers| {
                registers[target] = change(registers[source])
            }))
        })
    }

    /// The register that holds an input of type `ty`.
    pub fn source(&mut self, operand: &Operand, ty: Type) -> Result<Slot> {
        Ok(match operand {
            Operand::Literal(literal) => self.constant(literal.bits(ty)),
            Operand::Not(inner) => self
                .source(inner, ty)
                .map(|slot| self.derive(slot, |value| !value))?,
            Operand::Name(name, offset) => match self.locate(name, *offset)? {
                Address {
                    base, offset: 0, ..
                } => base,
                Address {
                    base: ZERO, offset, ..
                } => self.constant(offset),
                Address { base, offset, .. } => {
                    self.derive(base, move |value| value.wrapping_add(offset))
                }
            },
            _ => return Err(self.bad_operand()),
        })
    }

    /// The register that takes a result.
    pub fn target(&mut self, operand: &Operand) -> Result<Slot> {
        match operand {
            Operand::Name(name, 0) if name == "_" => Ok(SINK),
            Operand::Name(name, 0) => match self.symbol(name)? {
                Symbol::Register(slot) => Ok(slot),
                _ => Err(self.bad_operand()),
            },
            _ => Err(self.bad_operand()),
        }
    }

    /// The registers of `a|b`, or of `a` alone.
    pub fn targets(&mut self, operand: &Operand) -> Result<[Slot; 2]> {
        match operand {
            Operand::Pair(pair) => Ok([self.target(&pair[0])?, self.target(&pair[1])?]),
            single => Ok([self.target(single)?, SINK]),
        }
    }

    pub fn address(&mut self, operand: &Operand, space: Space) -> Result<Address> {
        let Operand::Address(inner) = operand else {
            return Err(self.bad_operand());
        };
        let address = match &**inner {
            Operand::Name(name, offset) => self.locate(name, *offset)?,
            Operand::Literal(literal) => Address {
                space,
                base: ZERO,
                offset: literal.bits(Type::U64),
            },
            _ => return Err(self.bad_operand()),
        };
        match (space, address.space) {
            (space, Space::Generic) | (Space::Generic, space) => Ok(Address { space, ..address }),
            (wanted, actual) if wanted == actual => Ok(address),
            _ => Err(self.error("State space mismatch between instruction and address")),
        }
    }

    /// Where an argument or a result of a call is.
    pub fn place(&mut self, operand: &Operand) -> Result<Place> {
        if let Operand::Name(name, 0) = operand
            && let Some(Symbol::Frame(offset, len)) = self.local_symbol(name)
        {
            return Ok(Place::Frame(offset..offset + len));
        }
        self.source(operand, Type::U64).map(Place::Register)
    }

    /// The register that holds the address of the function to call.
    pub fn callee(&mut self, operand: &Operand) -> Result<Slot> {
        let slot = self.source(operand, Type::U64)?;
        self.built.calls_indirectly |= self.lifetimes.contains_key(&slot);
        Ok(slot)
    }

    fn in_scope<T>(
        &self,
        operand: &Operand,
        find: impl Fn(&Scope<'a>, &str) -> Option<T>,
    ) -> Result<T> {
        let Operand::Name(name, 0) = operand else {
            return Err(self.bad_operand());
        };
        let found = self.scopes.iter().rev().find_map(|scope| find(scope, name));
        found.ok_or_else(|| self.error(format!("Unknown symbol '{name}'")))
    }

    pub fn label(&self, operand: &Operand) -> Result<usize> {
        self.in_scope(operand, |scope, name| scope.labels.get(name).copied())
    }

    pub fn branch_table(&self, operand: &Operand) -> Result<Vec<usize>> {
        let targets = self.in_scope(operand, |scope, name| scope.tables.get(name).copied())?;
        targets.iter().map(|target| self.label(target)).collect()
    }
}
