//! As much of a type as strides and trial runs need: its size, whether it can be an index, and its members.

use crate::{
    preprocess::integer,
    syntax::Syntax,
    unit::{Declarator, Unit},
};
use std::ops::Range;
use tree_sitter::Node;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    Integer,
    Real,
    Structure,
    Unknown,
}

/// How an integer's bits are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Boolean,
    Signed,
    Unsigned,
}

/// Where to find a type's members.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Layout {
    Opaque,
    /// So many of `x`, `y`, `z` and `w`.
    Vector(u32, Class),
    /// In the structure whose definition starts at this byte.
    Defined(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Type {
    pub bytes: u32,
    pub class: Class,
    /// Its own, or that of a vector's members.
    pub sign: Sign,
    pub layout: Layout,
}

pub struct Member<'t> {
    pub name: &'t str,
    pub offset: u32,
    pub element: Type,
    /// Its lengths, if it is an array.
    pub sizes: Vec<u32>,
    /// The type that it points to, if it is a plain pointer.
    pub pointee: Option<Node<'t>>,
}

pub const UNKNOWN: Type = Type::opaque(4, Class::Unknown);
pub const POINTER: Type = Type::opaque(8, Class::Structure);
pub const VECTOR_MEMBERS: [&str; 4] = ["x", "y", "z", "w"];
const MAX_DEPTH: usize = 4;

impl Type {
    pub const fn opaque(bytes: u32, class: Class) -> Self {
        Self { bytes, class, sign: Sign::Signed, layout: Layout::Opaque }
    }

    /// That of an integer literal, which its suffix and base have a say in.
    pub fn of_literal(text: &str, number: i64) -> Self {
        let (is_unsigned, is_decimal) = (text.contains(['u', 'U']), !text.starts_with('0'));
        let (bytes, is_unsigned) = match number.unsigned_abs() {
            _ if text.contains(['l', 'L']) => (8, is_unsigned),
            0..0x8000_0000 => (4, is_unsigned),
            0x8000_0000..=0xFFFF_FFFF if is_unsigned || !is_decimal => (4, true),
            _ => (8, is_unsigned),
        };
        let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
        Self { sign, ..Self::opaque(bytes, Class::Integer) }
    }

    /// A type that the language or CUDA's headers supply.
    pub fn builtin(name: &str) -> Option<Self> {
        let sign = match name {
            "bool" => Sign::Boolean,
            _ if name.starts_with('u') || name == "size_t" => Sign::Unsigned,
            _ => Sign::Signed,
        };
        let sized = name.strip_suffix("_t").and_then(|it| it.trim_start_matches('u').strip_prefix("int"));
        if let Some(bits) = sized.and_then(|bits| bits.parse::<u32>().ok()) {
            return Some(Self { sign, ..Self::opaque((bits / 8).max(1), Class::Integer) });
        }
        let (bytes, class) =
            match name.trim_start_matches("__").trim_start_matches("nv_").trim_start_matches("hip_") {
                "bool" | "char" | "uchar" | "void" => (1, Class::Integer),
                "short" | "ushort" => (2, Class::Integer),
                "int" | "uint" | "unsigned" | "signed" => (4, Class::Integer),
                "long" | "ulong" | "longlong" | "ulonglong" | "size_t" | "ssize_t" | "ptrdiff_t" => {
                    (8, Class::Integer)
                }
                "half" | "bfloat16" => (2, Class::Real),
                "float" => (4, Class::Real),
                "double" => (8, Class::Real),
                "cuComplex" | "cuFloatComplex" | "cufftComplex" => return Self::builtin("float2"),
                "cuDoubleComplex" | "cufftDoubleComplex" => return Self::builtin("double2"),
                "dim3" => return Self::builtin("uint3"),
                vector => {
                    let element = vector
                        .strip_suffix(['1', '2', '3', '4'])
                        .filter(|it| !it.ends_with(['1', '2', '3', '4']))?;
                    let (one, count) = (Self::builtin(element)?, vector[element.len()..].parse().ok()?);
                    let layout = Layout::Vector(count, one.class);
                    return Some(Self { bytes: one.bytes * count, class: Class::Structure, sign, layout });
                }
            };
        Some(Self { sign, ..Self::opaque(bytes, class) })
    }
}

impl<'t> Unit<'t> {
    /// `bound` holds the template's type parameters.
    pub fn type_of(&self, node: Option<Node<'t>>, bound: &[(&str, Type)]) -> Type {
        self.measure(node, bound, 0).unwrap_or(UNKNOWN)
    }

    /// Whether `named`, a type as it is written, is `float *` or the like, or an alias of that.
    pub fn is_pointer_type(&self, named: Option<Node<'t>>) -> bool {
        named.is_some_and(|it| match it.kind() {
            "type_descriptor" => {
                self.declarator(it.field("declarator")).pointers > 0 || self.is_pointer_type(it.field("type"))
            }
            _ => self.pointer_types.contains(self.text(it)),
        })
    }

    /// As [`Self::type_of`], but that of `float *` is a pointer and not what it points to.
    pub fn whole_type(&self, node: Option<Node<'t>>, bound: &[(&str, Type)]) -> Type {
        if self.is_pointer_type(node) { POINTER } else { self.type_of(node, bound) }
    }

    /// The type that `declaration` gives a scalar, or each element of an array or pointer.
    pub fn element_of(&self, declaration: Node<'t>, declarator: &Declarator, bound: &[(&str, Type)]) -> Type {
        let levels = declarator.pointers + usize::from(!declarator.sizes.is_empty());
        if levels > 1 { POINTER } else { self.type_of(declaration.field("type"), bound) }
    }

    pub fn is_type(&self, name: &str, bound: &[(&str, Type)]) -> bool {
        Type::builtin(name).is_some()
            || name.ends_with("_t")
            || self.types.contains_key(name)
            || bound.iter().any(|it| it.0 == name)
    }

    /// Whether some structure's member of this `name` is a pointer. `None` if there is no such member.
    pub fn may_point(&self, name: &str) -> Option<bool> {
        Some(self.fields.get(name)?.iter().any(|it| it.1))
    }

    /// The text of the structure that `node` is a variable of, where its declaration names that.
    fn structure_of(&self, node: Node<'t>) -> Option<Range<usize>> {
        let (declaration, _) =
            self.local(self.text(node), self.function_around(node)?).filter(|it| !it.1.is_address())?;
        Some(self.types.get(self.callee(declaration.field("type")?).0)?.byte_range())
    }

    /// Whether `node` is a member that holds a pointer. Where its structure is not plain to see, any could be meant.
    pub fn is_pointer_member(&self, node: Node<'t>) -> bool {
        let Some(name) = node.field("field").map(|it| self.text(it)) else { return false };
        let own = || {
            let structure = self.structure_of(node.field("argument")?)?;
            Some(self.fields.get(name)?.iter().find(|it| structure.contains(&it.0))?.1)
        };
        self.may_point(name) == Some(true) && own().unwrap_or(true)
    }

    /// Whether `node` is a variable whose `[]` may well go through a pointer that it holds.
    pub fn is_view(&self, node: Node<'t>) -> bool {
        self.structure_of(node)
            .is_some_and(|within| self.fields.values().flatten().any(|it| it.1 && within.contains(&it.0)))
    }

    /// The members of a vector, or of a structure that is no more than its members.
    pub fn members(&self, of: Type, bound: &[(&str, Type)]) -> Option<Vec<Member<'t>>> {
        match of.layout {
            Layout::Opaque => None,
            Layout::Vector(count, class) => {
                let element = Type { sign: of.sign, ..Type::opaque(of.bytes / count, class) };
                let member = |(at, name)| Member {
                    name,
                    offset: at * element.bytes,
                    element,
                    sizes: Vec::new(),
                    pointee: None,
                };
                Some((0..count).zip(VECTOR_MEMBERS).map(member).collect())
            }
            Layout::Defined(start) => {
                let node = *self.structures.get(&start)?;
                // Constructors and conversions have no type.
                let is_plain = |part: &Node| {
                    part.kind() == "access_specifier"
                        || self.has(*part, "static")
                        || (part.field("type").is_some() && part.field("default_value").is_none())
                };
                let is_aggregate = node.kind() != "union_specifier"
                    && node.parts().iter().all(|it| it.kind() != "base_class_clause")
                    && node.field("body")?.parts().iter().all(is_plain);
                Some(self.lay_out(node, bound, 0).filter(|it| is_aggregate && it.1 == of.bytes)?.0)
            }
        }
    }

    /// The members and the size of the structure that `node` defines.
    fn lay_out(
        &self,
        node: Node<'t>,
        bound: &[(&str, Type)],
        depth: usize,
    ) -> Option<(Vec<Member<'t>>, u32)> {
        let (mut members, mut bytes, mut alignment) = (Vec::new(), 0_u32, 1);
        for member in node.field("body")?.parts().into_iter().filter(|it| !self.has(*it, "static")).take(64) {
            let declared = member.fields("declarator").into_iter().map(|it| self.declarator(Some(it)));
            for field in declared.filter(|it| it.parameters.is_none()) {
                let named = member.field("type");
                let element =
                    if field.pointers > 0 { POINTER } else { self.measure(named, bound, depth + 1)? };
                let length = |size: &Option<Node>| u32::try_from(integer(self.text((*size)?))?).ok();
                let sizes = field.sizes.iter().map(length).collect::<Option<Vec<_>>>()?;
                let size = sizes.iter().try_fold(element.bytes, |all, size| all.checked_mul(*size))?;
                let is_nested = element.class == Class::Structure && field.pointers == 0;
                let own = if is_nested { 4 } else { element.bytes };
                let offset =
                    if node.kind() == "union_specifier" { 0 } else { bytes.checked_next_multiple_of(own)? };
                (bytes, alignment) = (bytes.max(offset.checked_add(size)?), alignment.max(own));
                let pointee = named.filter(|_| field.pointers == 1 && sizes.is_empty());
                members.push(Member { name: field.name, offset, element, sizes, pointee });
            }
        }
        Some((members, bytes.max(1).checked_next_multiple_of(alignment)?))
    }

    /// That size, which is kept if no template's types bear on it, as each use of a structure asks again.
    fn size_of(&self, node: Node<'t>, bound: &[(&str, Type)], depth: usize) -> Option<u32> {
        let work_out = || Some(self.lay_out(node, bound, depth)?.1);
        if bound.is_empty() { *self.known.sizes.get((node, depth), work_out) } else { work_out() }
    }

    fn measure(&self, node: Option<Node<'t>>, bound: &[(&str, Type)], depth: usize) -> Option<Type> {
        let node = node.filter(|_| depth <= MAX_DEPTH)?;
        match (node.kind(), node.field("body")) {
            ("type_descriptor", _) => self.measure(node.field("type"), bound, depth),
            // The parser takes `(Name)(x)` for a call.
            ("parenthesized_expression", _) => self.measure(node.named_child(0), bound, depth),
            ("enum_specifier", _) => Type::builtin("int"),
            ("sized_type_specifier", _) => {
                let word = ["double", "char", "short", "long"]
                    .into_iter()
                    .find(|word| self.text(node).contains(word));
                let sign = if self.text(node).contains("unsigned") { Sign::Unsigned } else { Sign::Signed };
                Some(Type { sign, ..Type::builtin(word.unwrap_or("int"))? })
            }
            (_, Some(_)) => Some(Type {
                layout: Layout::Defined(node.start_byte()),
                ..Type::opaque(self.size_of(node, bound, depth)?, Class::Structure)
            }),
            _ => {
                let name = self.declarator(node.field("name").or(Some(node))).name;
                let parameter = bound.iter().rfind(|it| it.0 == name).map(|it| it.1);
                parameter
                    .or_else(|| self.pointer_types.contains(name).then_some(POINTER))
                    .or_else(|| Type::builtin(name))
                    .or_else(|| self.measure(self.types.get(name).copied(), bound, depth + 1))
            }
        }
    }
}
