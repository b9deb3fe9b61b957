//! Building a graph, one operator at a time.

use super::proto::{self, Attribute, DOUBLE, FLOAT, INT64, Node, Port, STRING, Tensor};
use std::collections::HashMap;

/// The name of a tensor in a graph.
pub type Value = String;

/// An ONNX graph under construction.
#[derive(Default)]
pub struct Graph(proto::Graph);

#[allow(missing_docs)]
impl Graph {
    /// A graph whose inputs are these columns.
    pub(super) fn new(input: Vec<Port>) -> Self {
        Self(proto::Graph { name: "warpbook".into(), input, ..Default::default() })
    }

    /// Inputs carry the user's names, which may be anything.
    fn unused(&self, mut name: String) -> Value {
        while self.0.input.iter().any(|input| input.name == name) {
            name.push('_');
        }
        name
    }

    fn constant(&mut self, tensor: Tensor) -> Value {
        let name = self.unused(format!("constant_{}", self.0.initializer.len()));
        self.0.initializer.push(Tensor { name: name.clone(), ..tensor });
        name
    }

    pub fn doubles(&mut self, shape: &[usize], values: Vec<f64>) -> Value {
        self.constant(Tensor::doubles(shape, values))
    }

    pub fn floats(&mut self, shape: &[usize], float_data: Vec<f32>) -> Value {
        self.constant(Tensor { float_data, ..Tensor::empty(shape, FLOAT) })
    }

    pub(super) fn texts(&mut self, texts: &[String]) -> Value {
        self.constant(Tensor { string_data: texts.into(), ..Tensor::empty(&[texts.len()], STRING) })
    }

    pub(super) fn push(&mut self, node: Node) -> Value {
        let name = self.unused(format!("{}_{}", node.op_type, self.0.node.len()));
        self.0.node.push(Node { output: vec![name.clone()], ..node });
        name
    }

    fn with(&mut self, operator: &str, inputs: &[&Value], attribute: Vec<Attribute>) -> Value {
        let input = inputs.iter().map(|&name| name.clone()).collect();
        self.push(Node { op_type: operator.into(), input, attribute, ..Default::default() })
    }

    /// An operator that needs no attribute.
    pub fn apply(&mut self, operator: &str, inputs: &[&Value]) -> Value {
        self.with(operator, inputs, Vec::new())
    }

    /// An operator between `x` and a row of doubles.
    pub fn by_row(&mut self, operator: &str, x: &Value, row: &[f64]) -> Value {
        let row = self.doubles(&[row.len()], row.into());
        self.apply(operator, &[x, &row])
    }

    pub fn single(&mut self, x: &Value) -> Value {
        self.with("Cast", &[x], vec![Attribute::int("to", FLOAT.into())])
    }

    pub fn double(&mut self, x: &Value) -> Value {
        self.with("Cast", &[x], vec![Attribute::int("to", DOUBLE.into())])
    }

    pub(super) fn side_by_side(&mut self, columns: &[Value]) -> Value {
        self.with("Concat", &Vec::from_iter(columns), vec![Attribute::int("axis", -1)])
    }

    /// Gives each row this shape.
    pub fn reshape(&mut self, x: &Value, row: &[usize]) -> Value {
        let int64_data = [-1].into_iter().chain(row.iter().map(|&length| length as i64)).collect();
        let shape = self.constant(Tensor { int64_data, ..Tensor::empty(&[row.len() + 1], INT64) });
        self.apply("Reshape", &[x, &shape])
    }

    /// Transposes the matrix that each row is.
    pub fn transpose(&mut self, x: &Value) -> Value {
        self.with("Transpose", &[x], vec![Attribute::integers("perm", vec![0, 2, 1])])
    }

    pub fn gelu(&mut self, x: &Value) -> Value {
        self.with("Gelu", &[x], vec![Attribute::text("approximate", "tanh")])
    }

    pub fn layer_norm(&mut self, [x, gain, bias]: [&Value; 3], epsilon: f32) -> Value {
        self.with("LayerNormalization", &[x, gain, bias], vec![Attribute::float("epsilon", epsilon)])
    }

    /// Copies in a whole graph, whose inputs get the values that `names` has for them.
    pub(super) fn inline(&mut self, other: &proto::Graph, mut names: HashMap<String, Value>) -> Value {
        for tensor in &other.initializer {
            names.insert(tensor.name.clone(), self.constant(tensor.clone()));
        }
        let mut last = Value::new();
        for node in &other.node {
            let input = node.input.iter().map(|name| names[name].clone()).collect();
            last = self.push(Node { input, ..node.clone() });
            names.extend(node.output.iter().map(|name| (name.clone(), last.clone())));
        }
        last
    }

    pub(super) fn finish(mut self, prediction: &Value) -> proto::Graph {
        let (input, name) = (vec![prediction.clone()], self.unused("prediction".into()));
        self.0.output.push(Port::column(&name, DOUBLE));
        self.0.node.push(Node {
            op_type: "Identity".into(),
            input,
            output: vec![name],
            ..Default::default()
        });
        self.0
    }
}
