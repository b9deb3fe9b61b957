//! Running one of our graphs on a table.

use super::{
    operator::{Operator, Tensor},
    proto,
};
use crate::{
    Error, Result, Table,
    learn::prepare::{above_zero, categories, finite, finite_or_missing},
};
use ndarray::{Array3, s};
use rayon::prelude::*;
use std::{borrow::Cow, collections::HashMap, ops::Range};

const BLOCK_ROWS: usize = 64;

/// A graph whose names are resolved. Values are numbered: constants, then inputs, then each step's result.
pub struct Program {
    pub graph: proto::Graph,
    constants: Vec<Tensor>,
    steps: Vec<(Operator, Vec<usize>)>,
    /// For each value, the last step that reads it.
    last_uses: Vec<usize>,
}

impl Program {
    /// The error is the cause alone.
    pub fn new(graph: proto::Graph) -> Result<Self, String> {
        let constant = |stored| Tensor::read(stored).ok_or("a constant is malformed");
        let constants = graph.initializer.iter().map(constant).collect::<Result<_, _>>()?;
        let given = graph.initializer.iter().map(|it| &it.name).chain(graph.input.iter().map(|it| &it.name));
        let mut numbers: HashMap<_, _> = given.zip(0..).collect();
        let first = graph.initializer.len() + graph.input.len();
        let (mut steps, mut last_uses) = (Vec::new(), vec![usize::MAX; first + graph.node.len()]);
        for (step, node) in graph.node.iter().enumerate() {
            let operator = Operator::read(node);
            let inputs: Option<Vec<usize>> =
                node.input.iter().map(|name| numbers.get(name).copied()).collect();
            let (Some(operator), Some(inputs), [output]) = (operator, inputs, &node.output[..]) else {
                return Err(format!("its operator {:?} is not as warpbook writes it", node.op_type));
            };
            inputs.iter().for_each(|&input| last_uses[input] = step);
            numbers.insert(output, first + step);
            steps.push((operator, inputs));
        }
        if steps.is_empty() || graph.input.is_empty() {
            return Err("its graph is empty".into());
        }
        Ok(Self { graph, constants, steps, last_uses })
    }

    pub fn predict(&self, table: &Table, takes_missing: bool) -> Result<Vec<f64>> {
        let read = |input: &proto::Port| {
            let name = &input.name;
            if input.is_text() {
                return categories(table, name).map(Tensor::Texts);
            }
            let is_logged =
                self.graph.node.iter().any(|node| node.op_type == "Log" && node.input.contains(name));
            let numbers = match (is_logged, takes_missing) {
                (true, _) => above_zero(table, name)?,
                (false, true) => finite_or_missing(table, name)?,
                (false, false) => finite(table, name)?,
            };
            Ok(Tensor::Numbers(Array3::from_shape_fn([1, numbers.len(), 1], |(_, row, _)| numbers[row])))
        };
        let columns = self.graph.input.iter().map(read).collect::<Result<Vec<_>>>()?;
        let block = |start: usize| self.run(&columns, start..table.len().min(start + BLOCK_ROWS));
        let blocks: Option<Vec<_>> =
            (0..table.len()).into_par_iter().step_by(BLOCK_ROWS).map(block).collect();
        let damaged = || Error::format("the shapes in the model's graph do not agree").fix("export it again");
        Ok(blocks.ok_or_else(damaged)?.concat())
    }

    fn run(&self, columns: &[Tensor], rows: Range<usize>) -> Option<Vec<f64>> {
        let part = |column: &Tensor| match column {
            Tensor::Numbers(numbers) => Tensor::Numbers(numbers.slice(s![.., rows.clone(), ..]).to_owned()),
            Tensor::Texts(texts) => Tensor::Texts(texts[rows.clone()].into()),
        };
        let given = self.constants.iter().map(Cow::Borrowed).chain(columns.iter().map(part).map(Cow::Owned));
        let mut values: Vec<_> = given.map(Some).collect();
        for (step, (operator, inputs)) in self.steps.iter().enumerate() {
            let arguments =
                inputs.iter().map(|&input| values[input].as_deref()).collect::<Option<Vec<_>>>()?;
            values.push(Some(Cow::Owned(Tensor::Numbers(operator.apply(&arguments)?))));
            inputs
                .iter()
                .filter(|&&input| self.last_uses[input] == step)
                .for_each(|&input| values[input] = None);
        }
        let predictions = Vec::from_iter(values.pop()??.numbers()?.iter().copied());
        (predictions.len() == rows.len()).then_some(predictions)
    }
}
