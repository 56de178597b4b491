//! Resolves the names of several PTX texts against each other, and lays out their variables.

use super::ast::{self, Linkage, Operand, Unit, Variable};
use super::builder::{self, Built};
use super::program::*;
use super::{Error, Result};
use crate::attributes::{REGISTERS, SHARED_PER_BLOCK, WARP};
use crate::memory;
use crate::status::Status;
use std::collections::{BTreeSet, HashMap};
use std::ffi::CString;

const MIN_REGISTERS: u32 = 16;
const MAX_REGISTERS: u32 = 255;
const MAX_PARAMETER_BYTES: usize = 32764;

/// Whether a text may use a symbol that nothing defines yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Externals {
    Allowed,
    Refused,
}

#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Slot),
    /// A parameter or local variable, by its offset and size in the frame.
    Frame(usize, usize),
    Global(u64),
    Shared(usize),
    Function(usize),
    /// Declared `.extern`, and defined nowhere.
    Unresolved,
}

/// The state that the functions of a program share while they are built.
pub struct Linker<'a> {
    externals: Externals,
    program: Program,
    exported: HashMap<&'a str, (Symbol, Linkage)>,
    /// The module-scope names of each unit.
    scopes: Vec<HashMap<&'a str, Symbol>>,
    shared: Vec<&'a Variable<'a>>,
    /// The variable behind each of the program's globals, and its unit.
    globals: Vec<(usize, &'a Variable<'a>)>,
}

/// The most registers a thread may have if a block of `threads` is to fit.
pub fn registers_for_block(threads: u32) -> u32 {
    REGISTERS / threads.clamp(1, REGISTERS).next_multiple_of(4 * WARP) / 8 * 8
}

pub fn link<'a>(
    units: &'a [Unit<'a>],
    externals: Externals,
    register_limit: u32,
) -> Result<Program> {
    let scopes = vec![HashMap::new(); units.len()];
    let mut linker = Linker {
        externals,
        program: Program::default(),
        exported: HashMap::new(),
        scopes,
        shared: Vec::new(),
        globals: Vec::new(),
    };
    let mut bodies = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        for variable in unit
            .variables
            .iter()
            .filter(|variable| variable.linkage != Linkage::Extern || is_dynamic(variable))
        {
            let symbol = linker.place(index, variable);
            let linkage = if is_dynamic(variable) {
                Linkage::Private
            } else {
                variable.linkage
            };
            linker.define(index, variable.name, variable.line, linkage, symbol)?;
        }
        for function in unit
            .functions
            .iter()
            .filter(|function| function.body.is_some())
        {
            linker.define(
                index,
                function.name,
                function.line,
                function.linkage,
                Symbol::Function(bodies.len()),
            )?;
            bodies.push((index, function));
        }
        linker
            .program
            .textures
            .extend(unit.textures.iter().map(|&name| name.into()));
        linker
            .program
            .surfaces
            .extend(unit.surfaces.iter().map(|&name| name.into()));
    }
    let builtins = linker.import(units, bodies.len());
    let built = bodies
        .iter()
        .map(|&(unit, function)| builder::build(&mut linker, unit, function));
    let mut built = built.collect::<Result<Vec<_>>>()?;
    built.extend(builtins.into_iter().map(builder::builtin));
    for (index, &(unit, function)) in bodies.iter().enumerate() {
        let overridden = !matches!(linker.scopes[unit][function.name], Symbol::Function(chosen) if chosen == index);
        if function.is_kernel && !overridden {
            let kernel =
                linker.kernel(&built, index, function, units[unit].target, register_limit)?;
            linker.program.kernels.push(kernel);
        }
    }
    linker.initialize_globals()?;
    linker.program.functions = built.into_iter().map(|built| built.function).collect();
    Ok(linker.program)
}

fn is_dynamic(variable: &Variable) -> bool {
    variable.space == ".shared" && variable.len == 0
}

/// The functions that a kernel may call, itself included.
fn reachable(built: &[Built], kernel: usize) -> Vec<&Built> {
    let mut seen = BTreeSet::from([kernel]);
    let mut pending = vec![kernel];
    while let Some(caller) = pending.pop() {
        let caller = &built[caller];
        let callable = |&index: &usize| {
            caller.callees.contains(&index) || (caller.calls_indirectly && !built[index].is_kernel)
        };
        pending.extend(
            (0..built.len())
                .filter(callable)
                .filter(|&index| seen.insert(index)),
        );
    }
    seen.into_iter().map(|index| &built[index]).collect()
}

impl<'a> Linker<'a> {
    /// Gives a `.global`, `.const` or `.shared` variable its storage.
    pub fn place(&mut self, unit: usize, variable: &'a Variable<'a>) -> Symbol {
        if variable.space == ".shared" {
            self.shared.push(variable);
            return Symbol::Shared(self.shared.len() - 1);
        }
        let len = variable.len.max(1);
        let address = memory::reserve(len + variable.align).next_multiple_of(variable.align);
        let constant = variable.space == ".const";
        self.program.globals.push(Global {
            name: variable.name.into(),
            address,
            len,
            constant,
            initial: Vec::new(),
        });
        self.globals.push((unit, variable));
        Symbol::Global(address)
    }

    fn define(
        &mut self,
        unit: usize,
        name: &'a str,
        line: u32,
        linkage: Linkage,
        symbol: Symbol,
    ) -> Result {
        if self.scopes[unit].insert(name, symbol).is_some() {
            return Err(Error::at(line, format!("Duplicate definition of '{name}'")));
        }
        match (linkage, self.exported.get(name)) {
            (Linkage::Private, _) | (Linkage::Weak, Some(_)) => {}
            (_, Some((_, Linkage::Visible))) => {
                let error = Error::at(line, format!("Multiple definition of '{name}'"));
                return Err(Error {
                    status: Status::INVALID_SOURCE,
                    ..error
                });
            }
            _ => drop(self.exported.insert(name, (symbol, linkage))),
        }
        Ok(())
    }

    /// Binds every name that is not private to its one definition. Gives the built-in functions
    /// that are needed, which are numbered from `first_builtin`.
    fn import(&mut self, units: &'a [Unit<'a>], first_builtin: usize) -> Vec<Builtin> {
        let mut builtins = Vec::new();
        for (unit, scope) in units.iter().zip(&mut self.scopes) {
            let variables = unit
                .variables
                .iter()
                .filter(|variable| !is_dynamic(variable));
            let variables = variables.map(|variable| (variable.name, variable.linkage));
            for (name, linkage) in variables.chain(
                unit.functions
                    .iter()
                    .map(|function| (function.name, function.linkage)),
            ) {
                let builtin = match name {
                    "malloc" => Some(Builtin::Malloc),
                    "free" => Some(Builtin::Free),
                    "vprintf" => Some(Builtin::Printf),
                    "__assertfail" => Some(Builtin::AssertFail),
                    _ => None,
                };
                if let Some(&(symbol, _)) = self
                    .exported
                    .get(name)
                    .filter(|_| linkage != Linkage::Private)
                {
                    scope.insert(name, symbol);
                }
                scope.entry(name).or_insert_with(|| {
                    builtins.extend(builtin);
                    builtin.map_or(Symbol::Unresolved, |_| {
                        Symbol::Function(first_builtin + builtins.len() - 1)
                    })
                });
            }
        }
        builtins
    }

    /// The meaning of a name at the module scope of `unit`.
    pub fn resolve(&self, unit: usize, name: &str, line: u32) -> Result<Symbol> {
        match self.scopes[unit].get(name) {
            None => Err(Error::at(line, format!("Unknown symbol '{name}'"))),
            Some(Symbol::Unresolved) if self.externals == Externals::Refused => Err(Error::at(
                line,
                format!("Undefined reference to '{name}': unresolved extern"),
            )),
            Some(Symbol::Unresolved) => Ok(Symbol::Global(0)),
            Some(&symbol) => Ok(symbol),
        }
    }

    fn initial_value(&self, unit: usize, variable: &Variable, element: &Operand) -> Result<u64> {
        let invalid = || {
            Error::at(
                variable.line,
                format!("Invalid initial value for '{}'", variable.name),
            )
        };
        match element {
            Operand::Literal(literal) => Ok(literal.bits(variable.ty)),
            Operand::Masked(mask, inner) => Ok((self.initial_value(unit, variable, inner)? & mask)
                .unbounded_shr(mask.trailing_zeros())),
            Operand::Name(name, offset) => match self.resolve(unit, name, variable.line)? {
                Symbol::Global(address) => Ok(address.wrapping_add(*offset)),
                Symbol::Function(index) => Ok(FUNCTION_BASE + index as u64),
                _ => Err(invalid()),
            },
            _ => Err(invalid()),
        }
    }

    fn initialize_globals(&mut self) -> Result {
        for (index, &(unit, variable)) in self.globals.iter().enumerate() {
            for element in &variable.initial {
                let bytes = self.initial_value(unit, variable, element)?.to_le_bytes();
                self.program.globals[index]
                    .initial
                    .extend(&bytes[..variable.ty.size() as usize]);
            }
        }
        Ok(())
    }

    /// Lays out the given shared variables, and gives every address and the static size.
    fn lay_out_shared(&self, used: BTreeSet<usize>) -> (Vec<u64>, u64) {
        let (dynamic, fixed): (Vec<_>, Vec<_>) = used
            .into_iter()
            .partition(|&index| is_dynamic(self.shared[index]));
        let mut addresses = vec![0; self.shared.len()];
        let mut end = 0_u64;
        for index in fixed {
            addresses[index] = end.next_multiple_of(self.shared[index].align);
            end = addresses[index] + self.shared[index].len;
        }
        end = end.next_multiple_of(
            dynamic
                .iter()
                .map(|&index| self.shared[index].align)
                .max()
                .unwrap_or(1),
        );
        dynamic.into_iter().for_each(|index| addresses[index] = end);
        (addresses, end)
    }

    fn kernel(
        &self,
        built: &[Built],
        index: usize,
        source: &ast::Function,
        target: u32,
        register_limit: u32,
    ) -> Result<Kernel> {
        let refuse = |problem| {
            Error::at(
                source.line,
                format!("Entry function '{}' {problem}", source.name),
            )
        };
        let reachable = reachable(built, index);
        let (shared_addresses, static_shared) = self.lay_out_shared(
            reachable
                .iter()
                .flat_map(|built| built.shared.iter().copied())
                .collect(),
        );
        if static_shared > SHARED_PER_BLOCK.into() {
            return Err(refuse("uses too much shared data"));
        }
        let parameters = built[index]
            .function
            .parameters
            .iter()
            .map(|place| match place {
                Place::Frame(range) if range.end <= MAX_PARAMETER_BYTES => Ok(range.clone()),
                Place::Frame(_) => Err(refuse("uses too much parameter space")),
                Place::Register(_) => Err(refuse("has a register parameter")),
            });
        let tuning = source.tuning.clone();
        let limit = tuning
            .max_registers
            .or(tuning.thread_bound().map(registers_for_block))
            .unwrap_or(register_limit);
        let wanted = reachable
            .iter()
            .map(|built| built.live_words)
            .max()
            .unwrap_or(0);
        Ok(Kernel {
            name: CString::new(source.name).expect("a name has no NUL"),
            function: index,
            parameters: parameters.collect::<Result<_>>()?,
            tuning,
            target,
            registers: wanted.min(limit).clamp(MIN_REGISTERS, MAX_REGISTERS),
            static_shared: static_shared as u32,
            shared_addresses,
        })
    }
}
