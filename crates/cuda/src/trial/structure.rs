//! Structures and vectors. As a variable each lives in memory, and as a value it is a list of its scalars.

use super::{
    machine::{Machine, Place, Step, Stop},
    memory::Space,
    value::{Kind, Value},
};
use crate::{
    syntax::Syntax,
    types::{Class, Member, POINTER, Type, UNKNOWN},
    whole::LONG,
};
use tree_sitter::Node;

/// What memory holds a pointer as.
pub const ADDRESS: Type = Type::opaque(POINTER.bytes, Class::Integer);
const MAX_SCALARS: usize = 256;

/// One number or pointer, however deep in a structure.
struct Scalar<'t> {
    /// The members that lead to it, each after a dot.
    path: String,
    offset: f64,
    element: Type,
    pointee: Option<Node<'t>>,
}

impl Scalar<'_> {
    fn place(&self, structure: &Value) -> Place {
        Place::Memory(self.element, structure.map(Kind::Integer(LONG), |it| it + self.offset))
    }
}

impl<'t> Machine<'_, 't> {
    fn members(&mut self, of: Type, node: Node<'t>) -> Step<'t, Vec<Member<'t>>> {
        let members = self.subject.unit.members(of, &self.frame.types).ok_or(Stop::Unknown(node))?;
        self.read_nodes(members.len())?;
        Ok(members)
    }

    fn scalars(&mut self, of: Type, node: Node<'t>) -> Step<'t, Vec<Scalar<'t>>> {
        if of == POINTER || of.class != Class::Structure {
            let element = if of == POINTER { ADDRESS } else { of };
            return Ok(vec![Scalar { path: String::new(), offset: 0.0, element, pointee: None }]);
        }
        let mut all = Vec::new();
        for Member { name, offset, element, sizes, pointee } in self.members(of, node)? {
            let inner = self.descend(|this| this.scalars(element, node))?;
            for index in 0..sizes.iter().product::<u32>().min(MAX_SCALARS as u32 + 1) {
                all.extend(inner.iter().map(|it| Scalar {
                    path: format!(".{name}{}", it.path),
                    offset: f64::from(offset + index * element.bytes) + it.offset,
                    element: it.element,
                    pointee: it.pointee.or(pointee),
                }));
                if all.len() > MAX_SCALARS {
                    return Err(Stop::Unknown(node));
                }
            }
        }
        Ok(all)
    }

    pub fn load_structure(&mut self, of: Type, address: &Value, node: Node<'t>) -> Step<'t> {
        let scalars = self.scalars(of, node)?;
        let values = scalars.iter().map(|it| self.read(&it.place(address), node)).collect::<Step<_>>()?;
        Ok(Value::structure(of, values))
    }

    /// Members that `value` lacks become zero, as after a short initialiser.
    pub fn store_structure(
        &mut self,
        of: Type,
        address: &Value,
        value: &Value,
        node: Node<'t>,
    ) -> Step<'t, ()> {
        let scalars = self.scalars(of, node)?;
        if value.scalars().len() > scalars.len() {
            return Err(Stop::Unknown(node));
        }
        for (at, scalar) in scalars.iter().enumerate() {
            self.write(&scalar.place(address), value.scalars().get(at).cloned().unwrap_or_default(), node)?;
        }
        Ok(())
    }

    /// Puts a structure in each thread's own memory, at an address that `identity` stands for.
    pub fn spill(&mut self, of: Type, value: &Value, identity: usize, node: Node<'t>) -> Step<'t, Place> {
        let address = self.memory.declare("", identity, Space::Local, None);
        let address = Value::new(Kind::Pointer(of, Vec::new()), address);
        self.store_structure(of, &address, value, node)?;
        Ok(Place::Memory(of, address))
    }

    /// `{a, b}`, whose type is for its user to say.
    pub fn list(&mut self, node: Node<'t>) -> Step<'t> {
        let mut scalars = Vec::new();
        for part in node.parts() {
            // An inner list may leave members out, which would shift those after it.
            if part.kind() == "initializer_list" && part.next_named_sibling().is_some() {
                return Err(Stop::Unknown(node));
            }
            scalars.extend_from_slice(self.evaluate(Some(part))?.scalars());
        }
        Ok(Value::structure(UNKNOWN, scalars))
    }

    /// A structure that the kernel is passed as `name`. Each member is made up as an argument would be.
    pub fn made_up(&mut self, name: &'t str, of: Type, node: Node<'t>) -> Step<'t> {
        let mut values = Vec::new();
        for (at, scalar) in self.scalars(of, node)?.into_iter().enumerate() {
            let path = format!("{name}{}", scalar.path);
            values.push(match scalar.element.class {
                _ if scalar.pointee.is_some() => {
                    let identity = self.subject.unit.offset(name) + ((at + 1) << 32);
                    Value::integer(self.memory.declare(&path, identity, Space::Global, None))
                }
                class => self.scalar_argument(&path, class),
            });
        }
        Ok(Value::structure(of, values))
    }

    /// `whole.name` or `pointer->name`.
    pub fn member(&mut self, node: Node<'t>) -> Step<'t, Place> {
        let mut whole = self.place(node.field("argument").ok_or(Stop::Unknown(node))?)?;
        if node.operator() == "->" {
            let pointer = self.read(&whole, node)?;
            whole = self.element(&pointer, &Value::default(), node)?;
        } else if let Place::Value(value @ Value { kind: Kind::Structure(of, _), .. }) = &whole {
            whole = self.spill(*of, value, node.id(), node)?;
        }
        let Place::Memory(of, address) = whole else { return Err(Stop::Unknown(node)) };
        let name = self.subject.unit.declarator(node.field("field")).name;
        let member =
            self.members(of, node)?.into_iter().find(|it| it.name == name).ok_or(Stop::Unknown(node))?;
        let row = member.sizes.iter().skip(1).map(|&it| it.into()).collect();
        let address = address.map(Kind::Pointer(member.element, row), |it| it + f64::from(member.offset));
        Ok(match member.pointee {
            Some(_) => Place::Pointer(self.type_of(member.pointee), address),
            None if member.sizes.is_empty() => Place::Memory(member.element, address),
            None => Place::Value(address),
        })
    }
}
