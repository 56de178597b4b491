//! The syntax tree of one PTX text.

use super::program::Tuning;
use super::rounding::{Exact, Format, Mode};
use super::types::Type;

pub struct Unit<'a> {
    /// 10 * major + minor of the `.target`.
    pub target: u32,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    pub textures: Vec<&'a str>,
    pub surfaces: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Private,
    Visible,
    Weak,
    Extern,
}

#[derive(Clone)]
pub struct Variable<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    /// The state space as written, such as `.reg` or `.const`.
    pub space: &'a str,
    pub ty: Type,
    pub align: u64,
    pub len: u64,
    /// The `N` of `name<N>`, which declares `name0` to `name{N-1}`.
    pub family: Option<u64>,
    pub initial: Vec<Operand>,
}

pub struct Function<'a> {
    pub line: u32,
    pub name: &'a str,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub tuning: Tuning,
    pub body: Option<Vec<Statement<'a>>>,
}

pub enum Statement<'a> {
    Declare(Variable<'a>),
    Label(&'a str),
    BranchTargets(&'a str, Vec<Operand>),
    Block(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub line: u32,
    pub guard: Option<Operand>,
    pub name: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand>,
}

#[derive(Clone)]
pub enum Operand {
    /// A register, variable, function or label, plus an offset.
    Name(String, u64),
    Literal(Literal),
    /// `!a`
    Not(Box<Operand>),
    /// `[a]`
    Address(Box<Operand>),
    /// `{a, b}` or `(a, b)`
    List(Vec<Operand>),
    /// `a|b`
    Pair(Box<[Operand; 2]>),
    /// `0xFF00(a)`, in an initialiser
    Masked(u64, Box<Operand>),
}

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u64),
    Float(Format, u64),
}

impl Literal {
    /// The literal's bits as a value of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        match (self, ty.format()) {
            (Self::Integer(value), _) if ty == Type::PRED => (value != 0).into(),
            (Self::Integer(value), Some(to)) => {
                to.encode(Exact::integer((value as i64).into()), Mode::Nearest)
            }
            (Self::Float(from, bits), Some(to)) if from != to => {
                to.encode(from.decode(bits).into(), Mode::Nearest)
            }
            (Self::Integer(bits) | Self::Float(_, bits), _) => bits,
        }
    }
}
