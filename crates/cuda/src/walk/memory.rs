//! Places, and reading and writing them.

use super::{
    AXES, Walker,
    dependence::{Bits, Dependence, POINTS, UNEVEN, points},
    shared::Shared,
    value::{Fact, Kind, Pointer, Value},
};
use crate::{poly::Poly, syntax::Syntax};
use tree_sitter::Node;

pub struct Array<'t> {
    pub name: String,
    pub declaration: Option<Node<'t>>,
    pub is_restrict: bool,
    pub holds_pointers: bool,
    pub shared: Option<Shared>,
}

/// What can be assigned to, or else a value.
pub enum Place {
    Variable(usize),
    /// An element or member of a variable, and what choosing it depends on.
    Part(usize, Poly),
    /// A variable that holds a vector of integers, and one of its members.
    Member(usize, usize),
    Memory(Pointer),
    Value(Value),
}

impl Place {
    /// The variable that it is all of, by name or through a reference.
    pub fn whole_variable(&self) -> Option<usize> {
        match self {
            Self::Variable(slot) => Some(*slot),
            Self::Part(slot, chosen) if chosen.is_zero() => Some(*slot),
            _ => None,
        }
    }

    pub fn address(self) -> Value {
        match self {
            Self::Variable(slot) => Value::Local(slot, Poly::default()),
            Self::Part(slot, chosen) => Value::Local(slot, chosen),
            // Zero would stand for the whole vector.
            Self::Member(slot, at) => Value::Local(slot, (at as f64 + 1.0).into()),
            Self::Memory(pointer) => Value::Pointer(pointer),
            Self::Value(value) => value,
        }
    }
}

/// One reference to memory, as the walk met it.
pub struct Reference<'t> {
    pub node: Node<'t>,
    pub pointer: Pointer,
    pub loads: bool,
    pub stores: bool,
    pub is_atomic: bool,
    pub nest: Vec<usize>,
    /// How often it runs, and how often its innermost loop starts.
    pub runs: [Poly; 2],
    pub facts: Vec<Fact>,
}

/// Something that the kernel does to the world.
pub struct Store<'t> {
    pub node: Node<'t>,
    pub address: Bits,
    pub value: Bits,
    pub control: Bits,
    pub is_atomic: bool,
    pub facts: Vec<Fact>,
}

impl<'t> Walker<'t> {
    pub(super) fn is_shared(&self, reference: &Reference) -> bool {
        self.arrays[reference.pointer.array].shared.is_some()
    }

    pub(super) fn pointer_to(
        &mut self,
        name: &str,
        declaration: Option<Node<'t>>,
        shared: Option<Shared>,
        bytes: u32,
    ) -> Pointer {
        // Every `extern __shared__` array is the same memory.
        let is_dynamic = |it: &Option<Shared>| it.as_ref().is_some_and(|it| it.is_dynamic);
        let is_same = |it: &Array| {
            (it.name == name && it.declaration == declaration)
                || (is_dynamic(&it.shared) && is_dynamic(&shared))
        };
        let array = self.arrays.iter().position(is_same).unwrap_or_else(|| {
            self.arrays.push(Array {
                name: name.into(),
                declaration,
                is_restrict: false,
                holds_pointers: false,
                shared,
            });
            self.arrays.len() - 1
        });
        Pointer { array, offset: Poly::default(), bytes, inner: Vec::new(), indices: vec![Poly::default()] }
    }

    /// `value` as the address of elements of `bytes` each.
    pub(super) fn repoint(&mut self, value: Value, bytes: u32, node: Node<'t>) -> Value {
        Value::Pointer(match value {
            Value::Pointer(pointer) if pointer.bytes == bytes && pointer.inner.is_empty() => pointer,
            Value::Pointer(pointer) => {
                let offset = pointer.offset.scaled(f64::from(pointer.bytes) / f64::from(bytes));
                Pointer {
                    array: pointer.array,
                    indices: vec![offset.clone()],
                    offset,
                    bytes,
                    inner: Vec::new(),
                }
            }
            Value::Record(name) => self.pointer_to(&name, None, None, bytes),
            // An address that came out of memory or out of a structure.
            Value::Number(address) if !address.is_zero() => {
                self.pointer_to(&self.unit.quote(node), None, None, bytes).advanced(&address)
            }
            other => return other,
        })
    }

    pub(super) fn dereference(&mut self, address: Value, node: Node<'t>) -> Place {
        match address {
            Value::Local(slot, chosen) if slot < self.variables.len() => Place::Part(slot, chosen),
            Value::Pointer(mut pointer) if !pointer.inner.is_empty() => {
                pointer.inner.remove(0);
                pointer.indices.push(Poly::default());
                Place::Value(Value::Pointer(pointer))
            }
            Value::Pointer(pointer) => Place::Memory(pointer),
            _ => {
                self.fail(
                    node,
                    &format!("reaches memory through `{}`, which cannot be followed", self.unit.quote(node)),
                );
                Place::Value(Value::default())
            }
        }
    }

    /// The value at `place`, as an address.
    fn base(&mut self, place: &Place, node: Node<'t>) -> Value {
        match self.read(place, node) {
            pointer @ Value::Pointer(_) => pointer,
            other => self.repoint(other, 4, node),
        }
    }

    pub(super) fn place(&mut self, node: Node<'t>) -> Place {
        self.descend(node, |this| Some(this.locate(node))).unwrap_or(Place::Value(Value::default()))
    }

    fn locate(&mut self, node: Node<'t>) -> Place {
        match (node.kind(), node.field("argument").or(node.named_child(0))) {
            ("identifier" | "type_identifier" | "qualified_identifier", _) => self.lookup(node),
            ("parenthesized_expression", Some(inner)) if inner.kind() != "comma_expression" => {
                self.place(inner)
            }
            ("pointer_expression", Some(inner)) if node.operator() == "*" => {
                let place = self.place(inner);
                let address = self.base(&place, inner);
                self.dereference(address, node)
            }
            ("subscript_expression", Some(inner)) => {
                let (place, index) = (self.place(inner), self.evaluate_number(node.field("indices")));
                let is_outside = || self.unit.is_pointer_member(inner) || self.unit.is_view(inner);
                if let Some((slot, chosen)) = self.own_memory(&place).filter(|_| !is_outside()) {
                    return Place::Part(slot, self.opaque(&[&chosen, &index], 0));
                }
                match self.base(&place, inner) {
                    Value::Pointer(pointer) => {
                        self.dereference(Value::Pointer(pointer.advanced(&index)), node)
                    }
                    other => self.dereference(other, node),
                }
            }
            ("field_expression", Some(inner)) => {
                let mut place = self.place(inner);
                if node.operator() == "->" {
                    let address = self.base(&place, inner);
                    place = self.dereference(address, node);
                }
                self.member(place, node)
            }
            _ => Place::Value(self.evaluate(Some(node))),
        }
    }

    /// The variable that holds the elements of `place`, if they are the thread's own.
    fn own_memory(&self, place: &Place) -> Option<(usize, Poly)> {
        let (slot, chosen) = match place {
            Place::Variable(slot) => (*slot, Poly::default()),
            Place::Part(slot, chosen) | Place::Value(Value::Local(slot, chosen)) => (*slot, chosen.clone()),
            _ => return None,
        };
        let variable = self.variables.get(slot)?;
        match &variable.value {
            Value::Local(target, within) => {
                (*target < self.variables.len()).then(|| (*target, &chosen + within))
            }
            Value::Number(content)
                if self.depends(content).bits & POINTS == 0 || matches!(place, Place::Value(_)) =>
            {
                // Under `auto`, only the arithmetic on it shows that a value is an address.
                let is_moved = matches!(place, Place::Variable(_))
                    && content.constant().is_none()
                    && content.opaque().is_none();
                (!is_moved && !matches!(variable.kind, Kind::Pointer(_))).then_some((slot, chosen))
            }
            _ => None,
        }
    }

    fn member(&mut self, place: Place, node: Node<'t>) -> Place {
        let name = node.field("field").map_or("", |field| self.unit.text(field));
        if let Some(member) = self.vector_member(&place, name) {
            return member;
        }
        let whole = match &place {
            Place::Variable(slot) | Place::Part(slot, _) | Place::Member(slot, _) => {
                &self.variables[*slot].value
            }
            Place::Value(value) => value,
            Place::Memory(pointer) => {
                // Members are taken to be words, in the order of a vector's.
                let (bytes, at) =
                    (pointer.bytes.min(4), "xyzw".find(name).unwrap_or(name.bytes().map(usize::from).sum()));
                let words = (pointer.bytes / bytes) as usize;
                let offset = pointer.offset.scaled(words as f64).plus((at % words) as f64);
                return Place::Memory(Pointer { offset, bytes, ..pointer.clone() });
            }
        };
        let is_assigned = || {
            node.parent()
                .is_some_and(|it| it.kind() == "assignment_expression" && it.field("left") == Some(node))
        };
        match (whole.clone(), place) {
            (Value::Group(group), _)
                if let Some(axis) = AXES.iter().position(|axis| *axis == name)
                    && let Some(index) = self.coordinate(group, axis) =>
            {
                Place::Value(Value::Number(index))
            }
            (Value::Record(whole), _) if !is_assigned() => {
                Place::Value(self.given_member(format!("{whole}.{name}"), node))
            }
            // A member is not the number that its structure was made from.
            (Value::Number(_), place) if let Some(slot) = place.whole_variable() => {
                Place::Part(slot, self.opaque(&[], 0))
            }
            (Value::Number(whole), Place::Value(_)) => Place::Value(Value::Number(self.opaque(&[&whole], 0))),
            (_, Place::Variable(slot)) => Place::Part(slot, Poly::default()),
            (_, place) => place,
        }
    }

    fn has_escaped(&self, place: &Place) -> bool {
        matches!(place, Place::Variable(slot) | Place::Part(slot, _) | Place::Member(slot, _) if self.escaped.contains(slot))
    }

    pub(super) fn read(&mut self, place: &Place, node: Node<'t>) -> Value {
        if let Some(slot) = place.whole_variable() {
            self.mark_fractions(slot);
        }
        let value = self.content(place, node);
        if !self.has_escaped(place) {
            return value;
        }
        let last_known = self.number(&value, node);
        Value::Number(self.opaque(&[&last_known], 0))
    }

    fn content(&mut self, place: &Place, node: Node<'t>) -> Value {
        match place {
            Place::Value(value) => value.clone(),
            Place::Variable(slot) => self.variables[*slot].value.clone(),
            Place::Part(slot, chosen) => match self.variables[*slot].value.clone() {
                whole if chosen.is_zero() => whole,
                whole => {
                    let whole = self.number(&whole, node);
                    Value::Number(self.opaque(&[&whole, chosen], points(self.unit.is_pointer_member(node))))
                }
            },
            Place::Member(slot, at) => self.read_member(*slot, *at, node),
            Place::Memory(pointer) => {
                self.refer(pointer, node, false);
                Value::Number(match self.arrays[pointer.array].shared {
                    Some(_) => self.read_shared(pointer, node),
                    None => {
                        let is_pointer =
                            self.arrays[pointer.array].holds_pointers || self.unit.is_pointer_member(node);
                        self.opaque(&[&pointer.offset], points(is_pointer))
                    }
                })
            }
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: &Value, node: Node<'t>) {
        if self.has_escaped(place) {
            let index = if let Place::Part(_, chosen) = place { self.depends(chosen).bits } else { 0 };
            let value = self.number(value, node);
            self.affect(index, self.depends(&value).bits, false, node);
        }
        match place {
            Place::Variable(slot) => {
                self.variables[*slot].value = match (self.variables[*slot].kind, value) {
                    (Kind::Pointer(bytes), Value::Number(_) | Value::Record(_)) => {
                        self.repoint(value.clone(), bytes, node)
                    }
                    (Kind::Typed(of), _) => self.narrowed(value.clone(), of),
                    _ => value.clone(),
                };
            }
            Place::Part(slot, chosen) => {
                let old = self.variables[*slot].value.clone();
                let points = points(matches!(old, Value::Record(_)) || matches!(value, Value::Record(_)));
                let (old, new) = (self.number(&old, node), self.number(value, node));
                self.variables[*slot].value = Value::Number(self.opaque(&[&old, &new, chosen], points));
            }
            Place::Member(slot, at) => self.write_member(*slot, *at, value, node),
            Place::Memory(pointer) => {
                let value = self.number(value, node);
                self.store(pointer, &self.depends(&value), false, node);
            }
            Place::Value(_) => {
                self.fail(node, &format!("assigns to `{}`, which cannot be followed", self.unit.quote(node)))
            }
        }
    }

    pub(super) fn store(&mut self, pointer: &Pointer, value: &Dependence, is_atomic: bool, node: Node<'t>) {
        self.refer(pointer, node, true).is_atomic = is_atomic;
        match self.arrays[pointer.array].shared {
            Some(_) => self.write_shared(pointer, value, is_atomic, node),
            None => {
                self.affect(self.depends(&pointer.offset).bits, value.bits, is_atomic, node);
                if is_atomic && value.bits & UNEVEN != 0 {
                    self.share_out_bins(pointer, node);
                }
            }
        }
    }

    pub(super) fn affect(&mut self, address: Bits, value: Bits, is_atomic: bool, node: Node<'t>) {
        let (control, facts) = (self.control(0).bits, self.facts().cloned().collect());
        self.require_all_sharers(node, control);
        self.record.stores.push(Store { node, address, value, control, is_atomic, facts });
    }

    /// Records a load or a store. The two halves of `+=` are one reference.
    fn refer(&mut self, pointer: &Pointer, node: Node<'t>, stores: bool) -> &mut Reference<'t> {
        self.spend(1.0);
        if !(stores && self.record.references.last().is_some_and(|last| last.node == node && !last.stores)) {
            let depth = self.nest.len();
            self.record.references.push(Reference {
                node,
                pointer: pointer.clone(),
                loads: !stores,
                stores,
                is_atomic: false,
                nest: self.nest.clone(),
                runs: [self.runs(depth), self.runs(depth.saturating_sub(1))],
                facts: self.facts().cloned().collect(),
            });
        }
        let last = self.record.references.len() - 1;
        self.record.references[last].stores = stores;
        &mut self.record.references[last]
    }
}
