use super::*;
use ndarray::array;
use std::{cell::Cell, path::Path, time::Duration};

const SCHEDULE: Schedule = Schedule { epochs: 6, batch: 2, learning_rate: 0.1, patience: 100, seed: 1 };

/// Fits a line through dropout. The loss turns to NaN after `steps` steps, as if the run were killed.
fn line(schedule: &Schedule, dir: Option<&Path>, steps: usize) -> (Result<Matrix>, usize) {
    let (x, y, taken) = (
        array![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [2.0, -1.0]],
        array![[2.0], [-1.0], [1.0], [5.0]],
        Cell::new(0),
    );
    let loss = |tape: &mut Tape, rows: &[usize]| {
        taken.set(taken.get() + 1);
        let (x, y) = (tape.rows(&x.clone().into(), rows.into()), tape.rows(&y.clone().into(), rows.into()));
        let x = tape.dropout(&x, 0.2);
        let predicted = tape.linear(&x, "line");
        tape.squared_error(&predicted, &(&*y.value * if taken.get() > steps { f32::NAN } else { 1.0 }))
    };
    // Least when the first coefficient is about a fifth of the way to its goal.
    let validation = |weights: &Weights| f64::from(weights.get("line.weight").unwrap().0[[0, 0]] - 0.4).abs();
    let mut weights = Weights::default();
    weights.insert("line.weight".into(), Matrix::zeros((1, 2)));
    let mut checkpoint = dir.map(|dir| Checkpoint::new(dir, "line", &format!("{}", schedule.seed)));
    checkpoint.iter_mut().for_each(|checkpoint| checkpoint.interval = Duration::ZERO);
    let task = Task { name: "line", rows: 4, loss: &loss, validation: Some(&validation) };
    let trained = train(weights, &task, schedule, checkpoint);
    (trained.map(|(weights, _)| (**weights.get("line.weight").unwrap().0).clone()), taken.get())
}

#[test]
fn a_broken_run_resumes_to_the_same_weights() {
    let (dir, slow) = (tempfile::tempdir().unwrap(), Schedule { learning_rate: 0.03, ..SCHEDULE });
    assert!(line(&slow, Some(dir.path()), 7).0.unwrap_err().to_string().contains("not finite in epoch 4"));
    let (resumed, steps) = line(&slow, Some(dir.path()), 99);
    assert_eq!((resumed.unwrap(), steps), (line(&slow, None, 99).0.unwrap(), 6));
    assert_eq!(line(&slow, Some(dir.path()), 99).1, 0);
    let other = line(&Schedule { seed: 2, ..slow }, Some(dir.path()), 99).0;
    assert!(other.unwrap_err().to_string().contains("of other data or settings"));
}

#[test]
fn a_checkpoint_of_version_1_resumes() {
    let (dir, slow) = (tempfile::tempdir().unwrap(), Schedule { learning_rate: 0.03, ..SCHEDULE });
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checkpoint-v1.safetensors");
    std::fs::copy(fixture, dir.path().join("line.checkpoint")).unwrap();
    let (resumed, steps) = line(&slow, Some(dir.path()), 99);
    let difference = resumed.unwrap() - line(&slow, None, 99).0.unwrap();
    assert!(steps == 6 && difference.iter().all(|it| it.abs() < 1e-5), "{steps}, {difference}");
}

#[test]
fn stopping_early_keeps_the_best_epoch() {
    let (weights, steps) = line(&Schedule { epochs: 50, patience: 3, ..SCHEDULE }, None, 999);
    let first = weights.unwrap()[[0, 0]];
    assert!(steps < 20 && (first - 0.4).abs() < 0.1, "{first} after {steps} steps");
}

/// PyTorch 2.13: `AdamW(lr=0.1, weight_decay=0.01)` after `clip_grad_norm_(…, 1)`, for these two gradients.
#[test]
fn steps_match_pytorch() {
    let mut state =
        State { weights: Weights::default(), best: None, moments: Default::default(), curve: Vec::new() };
    state.weights.insert("w".into(), array![[1.0, -2.0]]);
    for (step, gradient) in (1..).zip([array![[3.0, 4.0]], array![[-0.5, 0.25]]]) {
        state.step(&[("w".into(), gradient)].into(), step, 0.1);
    }
    let difference = &**state.weights.get("w").unwrap().0 - &array![[0.894_288_8, -2.182_060_7]];
    assert!(difference.iter().all(|it| it.abs() < 1e-5), "{difference}");
}
