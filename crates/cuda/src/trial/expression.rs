//! Evaluating expressions.

use super::{
    machine::{Machine, Place, Step, Stop},
    memory::Space,
    value::{Kind, Value},
};
use crate::{
    preprocess::{character, integer},
    syntax::Syntax,
    types::{Class, Type, UNKNOWN},
    walk::AXES,
    whole::Whole,
};
use std::mem::{replace, take};
use tree_sitter::Node;

/// What a real argument of the kernel is.
const REAL_ARGUMENT: f64 = 0.75;

/// The limits that reductions start from, whose headers are not read.
fn limit(name: &str) -> Option<Value> {
    Some(match name {
        "INFINITY" | "HUGE_VAL" | "HUGE_VALF" | "CUDART_INF" | "CUDART_INF_F" => {
            Value::new(Kind::Real, f64::INFINITY)
        }
        "FLT_MAX" | "DBL_MAX" => Value::new(Kind::Real, f32::MAX.into()),
        "FLT_MIN" | "DBL_MIN" => Value::new(Kind::Real, f32::MIN_POSITIVE.into()),
        "INT_MAX" => Value::integer(i32::MAX.into()),
        "UINT_MAX" => Value::unsigned(u32::MAX.into()),
        "INT_MIN" => Value::integer(i32::MIN.into()),
        "NULL" => Value::default(),
        _ => return None,
    })
}

impl<'t> Machine<'_, 't> {
    pub fn evaluate(&mut self, node: Option<Node<'t>>) -> Step<'t> {
        let Some(node) = node else { return Ok(Value::default()) };
        let place = self.place(node)?;
        self.read(&place, node)
    }

    pub fn place(&mut self, node: Node<'t>) -> Step<'t, Place> {
        let is_launching = self.host_block.is_some() && self.frame.names.is_empty();
        self.descend(|this| if is_launching { this.locate_on_host(node) } else { this.locate(node) })
    }

    pub fn locate(&mut self, node: Node<'t>) -> Step<'t, Place> {
        match node.kind() {
            "identifier" | "type_identifier" | "qualified_identifier" => self.lookup(node),
            "subscript_expression" => {
                let (start, index) =
                    (self.evaluate(node.field("argument"))?, self.evaluate(node.field("indices"))?);
                self.element(&start, &index, node)
            }
            "pointer_expression" if node.operator() == "*" => {
                let address = self.evaluate(node.field("argument"))?;
                self.element(&address, &Value::default(), node)
            }
            "field_expression" => {
                let text = |field| node.field(field).map_or("", |it| self.subject.unit.text(it));
                let axis = AXES.iter().position(|it| *it == text("field"));
                match axis.and_then(|axis| self.coordinate(text("argument"), axis)) {
                    Some(coordinate) => Ok(Place::Value(coordinate)),
                    None => self.member(node),
                }
            }
            "initializer_list" | "argument_list" if node.named_child_count() > 1 => {
                self.list(node).map(Place::Value)
            }
            "parenthesized_expression"
            | "condition_clause"
            | "subscript_argument_list"
            | "type_descriptor"
            | "initializer_list"
            | "argument_list" => match node.named_child(0) {
                Some(only) if node.named_child_count() == 1 => self.place(only),
                Some(_) => Err(Stop::Unknown(node)),
                None => Ok(Place::Value(Value::default())),
            },
            _ => self.compute(node).map(Place::Value),
        }
    }

    /// `start[index]`.
    pub fn element(&self, start: &Value, index: &Value, node: Node<'t>) -> Step<'t, Place> {
        match (&start.kind, start.binary("+", index)) {
            (Kind::Address(slot), _) if index.uniform() == Some(0.0) => Ok(Place::Variable(*slot)),
            (Kind::Pointer(element, row), Some(address)) => Ok(match row.split_first() {
                Some((_, rest)) => {
                    Place::Value(Value { kind: Kind::Pointer(*element, rest.into()), ..address })
                }
                None => Place::Memory(*element, address),
            }),
            _ => Err(Stop::Unknown(node)),
        }
    }

    /// The block's side, if `name` sets it.
    pub fn tuned(&self, name: &str) -> Option<Value> {
        let axis = self.settings.iter().find(|it| it.name == name)?.axis;
        Some(Value::integer(self.host_block.unwrap_or(self.launch.block)[axis].into()))
    }

    /// The value that `--arg` gives, or else the problem size.
    pub fn symbol(&self, name: &str) -> Value {
        let given = self.subject.source.arguments.iter().rfind(|it| it.0 == name);
        Value::integer(given.map_or(self.launch.n as f64, |it| it.1 as f64))
    }

    /// The number that the kernel is passed as `name`, alone or in a structure.
    pub fn scalar_argument(&self, name: &str, class: Class) -> Value {
        if class == Class::Real { Value::new(Kind::Real, REAL_ARGUMENT) } else { self.symbol(name) }
    }

    fn lookup(&mut self, node: Node<'t>) -> Step<'t, Place> {
        let (unit, source) = (self.subject.unit, self.subject.source);
        let name = unit.declarator(Some(node)).name;
        match self.frame.names.iter().rfind(|it| it.0 == name) {
            Some((_, Place::Memory(element, address))) => {
                return Ok(Place::Memory(*element, self.gather(address)));
            }
            Some((_, place)) => return Ok(place.clone()),
            None => {}
        }
        let global = unit.global(name).filter(|_| source.sizes.iter().all(|size| size != name));
        Ok(Place::Value(match global {
            _ if name == "warpSize" => Value::integer(source.target.warp_size().into()),
            _ if let Some(side) = self.tuned(name) => side,
            _ if let Some(axes) = (0..3).map(|axis| self.coordinate(name, axis)).collect() => {
                Value::structure(Type::builtin("dim3").unwrap_or(UNKNOWN), axes)
            }
            Some((declaration, declarator)) => {
                let has = |word| unit.has(*declaration, word);
                let is_constant =
                    declarator.sizes.is_empty() && (has("const") || has("constexpr") || !has("__device__"));
                if !declarator.has_value() || !is_constant {
                    let space = if has("__shared__") { Space::Shared } else { Space::Global };
                    return self.array(*declaration, declarator, space);
                }
                // Its initialiser sees none of the function's variables.
                let inner = take(&mut self.frame);
                let value = self.initial_value(declarator)?;
                self.frame = inner;
                self.kind_of(*declaration, declarator).iter().fold(value, Value::converted)
            }
            None if unit.is_type(name, &self.frame.types) => return Err(Stop::Unknown(node)),
            None => limit(name).unwrap_or_else(|| self.symbol(name)),
        }))
    }

    fn literal(&self, node: Node<'t>) -> Option<Value> {
        let (unit, text) = (self.subject.unit, self.subject.unit.text(node));
        let origin = unit.source.origin(node.end_byte() - text.trim_start_matches(['-', '+']).len());
        match origin.and_then(|it| self.tuned(&it.name)) {
            Some(side) if text.starts_with('-') => Value::default().binary("-", &side),
            Some(side) => Some(side),
            None if let Some(number) = integer(text) => {
                let whole = Whole::of(Type::of_literal(text, number));
                Some(Value::new(Kind::Integer(whole), whole.wrap(number as f64)))
            }
            None => Some(Value::new(Kind::Real, text.trim_end_matches(['f', 'F', 'l', 'L']).parse().ok()?)),
        }
    }

    /// A member of `threadIdx` or its kin.
    pub fn coordinate(&self, triple: &str, axis: usize) -> Option<Value> {
        Some(match triple {
            "threadIdx" => self.gather(&self.coordinates[axis]),
            "blockIdx" => self.gather(&self.coordinates[3 + axis]),
            "blockDim" => Value::unsigned(self.launch.block[axis].into()),
            "gridDim" => Value::unsigned(self.launch.grid[axis] as f64),
            _ => return None,
        })
    }

    fn compute(&mut self, node: Node<'t>) -> Step<'t> {
        let value = match node.kind() {
            "number_literal" => self.literal(node).inspect(|value| {
                self.contests.iter_mut().for_each(|it| it.see_literal(value.at(0)));
            }),
            "char_literal" => character(self.subject.unit.text(node)).map(|code| Value::integer(code.into())),
            "true" => Some(Value::integer(1.0)),
            "false" | "null" => Some(Value::default()),
            "pointer_expression" => match node.field("argument").map(|it| self.place(it)).transpose()? {
                Some(Place::Variable(slot)) => Some(Value::new(Kind::Address(slot), 1.0)),
                Some(Place::Memory(_, address)) => Some(address),
                _ => None,
            },
            "comma_expression" => {
                self.evaluate(node.field("left"))?;
                Some(self.evaluate(node.field("right"))?)
            }
            "binary_expression" => {
                let (left, right) = (self.evaluate(node.field("left"))?, node.field("right"));
                let settled = |truth: bool| Err(Value::integer(truth.into()));
                match node.operator() {
                    "&&" => Some(self.choose(&left, [settled(false), Ok(right)])?.truth()),
                    "||" => Some(self.choose(&left, [Ok(right), settled(true)])?.truth()),
                    operator => match self.evaluate(right)? {
                        right if left.is_structure() || right.is_structure() => {
                            Some(self.overloaded(&[left, right].map(Place::Value), node)?)
                        }
                        right => {
                            self.contest(operator, &left, &right);
                            left.binary(operator, &right)
                        }
                    },
                }
            }
            "unary_expression" => {
                let value = self.evaluate(node.field("argument"))?;
                match node.operator() {
                    _ if value.is_structure() => Some(self.overloaded(&[Place::Value(value)], node)?),
                    "!" => {
                        self.contest_truth(&value);
                        value.binary("==", &Value::default())
                    }
                    "~" => Value::integer(-1.0).binary("-", &value),
                    sign => Value::default().binary(sign, &value),
                }
            }
            "conditional_expression" => {
                let test = self.evaluate(node.field("condition"))?;
                Some(self.choose(&test, ["alternative", "consequence"].map(|arm| Ok(node.field(arm))))?)
            }
            "assignment_expression" => {
                let right = self.evaluate(node.field("right"))?;
                Some(
                    self.assign(node.field("left"), node.operator().trim_end_matches('='), right, node)?[1]
                        .clone(),
                )
            }
            "update_expression" => {
                let (target, operator) = (node.field("argument"), &node.operator()[..1]);
                let [old, new] = self.assign(target, operator, Value::integer(1.0), node)?;
                Some(if target == node.child(0) { old } else { new })
            }
            "cast_expression" | "compound_literal_expression" => {
                let value = self.evaluate(node.field("value"))?;
                // `Pair{a, b}` names its type with no descriptor around it.
                let descriptor = node.field("type").filter(|it| it.kind() == "type_descriptor");
                Some(self.cast(value, descriptor.or(Some(node))))
            }
            "sizeof_expression" => {
                let named =
                    self.type_of(node.field("type").or(node.field("value").and_then(|it| it.named_child(0))));
                (named.class != Class::Unknown).then(|| Value::integer(named.bytes.into()))
            }
            "call_expression" => Some(self.call(node)?),
            _ => None,
        };
        value.ok_or(Stop::Unknown(node))
    }

    /// The value of `target` before and after. With no `operator` the first is not read.
    fn assign(
        &mut self,
        target: Option<Node<'t>>,
        operator: &str,
        right: Value,
        node: Node<'t>,
    ) -> Step<'t, [Value; 2]> {
        let place = self.place(target.ok_or(Stop::Unknown(node))?)?;
        if !operator.is_empty() && matches!(self.kind_at(&place), Kind::Structure(..)) {
            return Ok([Value::default(), self.overloaded(&[place, Place::Value(right)], node)?]);
        }
        let old = if operator.is_empty() { Value::default() } else { self.read(&place, node)? };
        let new = if operator.is_empty() { Some(right) } else { old.binary(operator, &right) };
        Ok([old, self.write(&place, new.ok_or(Stop::Unknown(node))?, node)?])
    }

    /// Has each thread evaluate only the arm that `test` picks for it, unless that is already a value.
    fn choose(&mut self, test: &Value, arms: [Result<Option<Node<'t>>, Value>; 2]) -> Step<'t> {
        let mut parts = Vec::new();
        for (threads, arm) in self.split(test).into_iter().zip(arms).filter(|it| !it.0.is_empty()) {
            let all = replace(&mut self.active, threads);
            let value = arm.map_or_else(Ok, |node| self.evaluate(node))?;
            parts.push((replace(&mut self.active, all), value));
        }
        Ok(self.merge(&parts))
    }

    pub fn cast(&self, value: Value, descriptor: Option<Node<'t>>) -> Value {
        let kind =
            descriptor.and_then(|it| self.kind_of(it, &self.subject.unit.declarator(it.field("declarator"))));
        kind.iter().fold(value, Value::converted)
    }
}
