//! The static counts of Chopra and Bhadoriya's block-size study, by its definitions.

use crate::{syntax::Syntax, unit::Unit};
use foldhash::fast::FixedState;
use std::collections::{HashMap, HashSet};
use tree_sitter::Node;

const USES: [(&str, &str); 9] = [
    ("uses_threadIdx_x", "threadIdx.x"),
    ("uses_threadIdx_y", "threadIdx.y"),
    ("uses_threadIdx_z", "threadIdx.z"),
    ("uses_blockIdx_x", "blockIdx.x"),
    ("uses_blockIdx_y", "blockIdx.y"),
    ("uses_blockIdx_z", "blockIdx.z"),
    ("uses_blockDim_x", "blockDim.x"),
    ("uses_blockDim_y", "blockDim.y"),
    ("uses_blockDim_z", "blockDim.z"),
];

pub fn of<'t>(unit: &Unit<'t>, kernel: Node<'t>) -> Vec<(&'static str, f64)> {
    let nodes = kernel.descendants();
    let mut by_kind = HashMap::<_, Vec<_>, FixedState>::default();
    nodes.iter().for_each(|node| by_kind.entry(node.kind()).or_default().push(*node));
    let all = |kind: &str| by_kind.get(kind).into_iter().flatten();
    let count = |kinds: &[&str]| kinds.iter().flat_map(|kind| all(kind)).count() as f64;
    // Only short texts are asked about, and hashing every expression would take quadratic time.
    let texts = HashSet::<_, FixedState>::from_iter(
        nodes.iter().map(|node| unit.text(*node)).filter(|it| it.len() < 16),
    );
    let mentions = |text: &str| texts.contains(text);
    let is_store = |node: &&Node| {
        matches!(node.operator(), "=" | "+=" | "-=" | "*=" | "/=")
            && node.field("left").is_some_and(|it| it.kind() == "subscript_expression")
    };
    let (subscripts, writes) =
        (count(&["subscript_expression"]), all("assignment_expression").filter(is_store).count() as f64);
    let is_plain = |node: &&Node| node.operator() == "=";
    let is_signed = |node: &&Node| unit.text(**node).starts_with(['+', '-']);
    let signs = all("number_literal").filter(is_signed).count() as f64;
    // The study counts no compound assignment, and nothing on `threadIdx` or its kin, which its parser
    // does not know.
    let is_launch = |node: &&Node| USES.iter().any(|it| unit.text(**node).contains(it.1));
    let arithmetic =
        count(&["binary_expression", "unary_expression", "update_expression", "pointer_expression"])
            + all("assignment_expression").filter(is_plain).count() as f64
            + signs
            - all("binary_expression").filter(is_launch).count() as f64;
    let is_member = |node: &&Node| USES.iter().all(|it| it.1 != unit.text(**node));
    let flops = arithmetic + 2.0 * count(&["*", "/"]) + count(&["+", "-"]) + signs;
    let bytes = subscripts.max(1.0) * if mentions("double") { 8.0 } else { 4.0 };
    let dimensions = (0..6).filter(|&at| mentions(USES[at].1)).map(|at| at % 3 + 1).max().unwrap_or(1);

    let mut counts = vec![
        ("dimensionality", dimensions as f64),
        ("compute_intensity", flops / bytes),
        ("has_shared_memory", mentions("__shared__").into()),
        ("global_reads", subscripts - writes),
        ("global_writes", writes),
        ("arithmetic_ops", arithmetic),
        ("memory_ops", subscripts + all("field_expression").filter(is_member).count() as f64),
        ("control_flow_ops", count(&["if_statement", "switch_statement"])),
        ("loop_ops", count(&["for_statement", "while_statement", "do_statement"])),
        ("uses_syncthreads", mentions("__syncthreads").into()),
        ("estimated_flops", flops),
        ("estimated_memory_bytes", bytes),
    ];
    counts.extend(USES.map(|(name, text)| (name, f64::from(mentions(text)))));
    counts
}
