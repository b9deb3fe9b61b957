//! As much of a type as strides need: its size, and whether it can be an index.

use crate::{
    preprocess::integer,
    unit::{Syntax, Unit},
};
use tree_sitter::Node;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    Integer,
    Real,
    Structure,
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Type {
    pub bytes: u32,
    pub class: Class,
}

pub const UNKNOWN: Type = Type { bytes: 4, class: Class::Unknown };
pub const POINTER: Type = Type { bytes: 8, class: Class::Structure };
const MAX_DEPTH: usize = 4;

/// A type that the language or CUDA's headers supply.
fn builtin(name: &str) -> Option<Type> {
    let sized = name.strip_suffix("_t").and_then(|it| it.trim_start_matches('u').strip_prefix("int"));
    if let Some(bits) = sized.and_then(|bits| bits.parse::<u32>().ok()) {
        return Some(Type { bytes: (bits / 8).max(1), class: Class::Integer });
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
            "cuComplex" | "cuFloatComplex" | "cufftComplex" => (8, Class::Structure),
            "cuDoubleComplex" | "cufftDoubleComplex" => (16, Class::Structure),
            "dim3" => (12, Class::Structure),
            vector => {
                let element = vector
                    .strip_suffix(['1', '2', '3', '4'])
                    .filter(|it| !it.ends_with(['1', '2', '3', '4']))?;
                (builtin(element)?.bytes * vector[element.len()..].parse::<u32>().ok()?, Class::Structure)
            }
        };
    Some(Type { bytes, class })
}

impl<'t> Unit<'t> {
    /// `bound` holds the template's type parameters.
    pub fn type_of(&self, node: Option<Node<'t>>, bound: &[(&str, Type)]) -> Type {
        self.measure(node, bound, 0).unwrap_or(UNKNOWN)
    }

    pub fn is_type(&self, name: &str, bound: &[(&str, Type)]) -> bool {
        builtin(name).is_some()
            || name.ends_with("_t")
            || self.types.contains_key(name)
            || bound.iter().any(|it| it.0 == name)
    }

    fn measure(&self, node: Option<Node<'t>>, bound: &[(&str, Type)], depth: usize) -> Option<Type> {
        let node = node.filter(|_| depth <= MAX_DEPTH)?;
        match (node.kind(), node.field("body")) {
            ("type_descriptor", _) => self.measure(node.field("type"), bound, depth),
            ("enum_specifier", _) => builtin("int"),
            ("sized_type_specifier", _) => {
                let word = ["double", "char", "short", "long"]
                    .into_iter()
                    .find(|word| self.text(node).contains(word));
                builtin(word.unwrap_or("int"))
            }
            (kind, Some(body)) => {
                let (mut bytes, mut alignment) = (0_u32, 1);
                for member in body.parts().into_iter().filter(|it| !self.has(*it, "static")).take(64) {
                    let declared =
                        member.fields("declarator").into_iter().map(|it| self.declarator(Some(it)));
                    for field in declared.filter(|it| it.parameters.is_none()) {
                        let one = if field.pointers > 0 {
                            POINTER
                        } else {
                            self.measure(member.field("type"), bound, depth + 1)?
                        };
                        let length = |size: &Option<Node>| u32::try_from(integer(self.text((*size)?))?).ok();
                        let size = field
                            .sizes
                            .iter()
                            .try_fold(one.bytes, |all, size| all.checked_mul(length(size)?))?;
                        let own =
                            if one.class == Class::Structure && field.pointers == 0 { 4 } else { one.bytes };
                        alignment = alignment.max(own);
                        bytes = if kind == "union_specifier" {
                            bytes.max(size)
                        } else {
                            bytes.checked_next_multiple_of(own)?.checked_add(size)?
                        };
                    }
                }
                Some(Type {
                    bytes: bytes.max(1).checked_next_multiple_of(alignment)?,
                    class: Class::Structure,
                })
            }
            _ => {
                let name = self.declarator(node.field("name").or(Some(node))).name;
                let parameter = bound.iter().rfind(|it| it.0 == name).map(|it| it.1);
                parameter
                    .or_else(|| builtin(name))
                    .or_else(|| self.measure(self.types.get(name).copied(), bound, depth + 1))
            }
        }
    }
}
