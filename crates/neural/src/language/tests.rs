//! Against Hugging Face transformers; `tests/reference/language_transformers.py` writes the fixtures.

use super::{
    tuning::{Example, loss, merge, with_factors},
    *,
};
use crate::tensor::{Matrices, Matrix, Weights, decode};
use std::{collections::HashMap, path::PathBuf};

const PROMPT: &str = "kernel gemm_kernel, N 1024, bx 32, by 8, measured exec time:";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

type Expected = (Matrices, HashMap<String, String>);

fn families() -> [(Pretrained, Example, Expected); 2] {
    ["llama", "qwen2"].map(|name| {
        let model = Pretrained::read(&fixture(name)).unwrap();
        let example =
            Example(model.tokens(&format!("{PROMPT} 0.375\n")).unwrap(), model.tokens(PROMPT).unwrap().len());
        (model, example, decode(&fs::read(fixture(name).join("expected.safetensors")).unwrap()).unwrap())
    })
}

fn all_logits(model: &Pretrained, weights: &Weights, tokens: &[u32]) -> Matrix {
    let mut texts = Texts::default();
    // Another text that shares its start must change nothing.
    texts.add(&[&tokens[..3], &[1, 2]].concat());
    let nodes = texts.add(tokens);
    (*logits(&model.config, &mut Tape::predicting(weights), &mut texts, &nodes).value).clone()
}

fn gradients(model: &Pretrained, weights: &Weights, example: &Example) -> (Matrix, Matrices) {
    let mut tape = Tape::training(weights, 0);
    let loss = loss(model, &mut tape, [example].into_iter());
    ((*loss.value).clone(), tape.gradients(&loss))
}

#[track_caller]
fn assert_close(what: &str, ours: &Matrix, theirs: &Matrix) {
    let largest = |matrix: &Matrix| matrix.fold(0.0, |largest: f32, value| largest.max(value.abs()));
    let (error, size) = (largest(&(ours - theirs)), largest(theirs));
    assert!(
        ours.dim() == theirs.dim() && ours.sum().is_finite() && size > 0.0 && error < 1e-4 * size,
        "{what}: {error} in {size}"
    );
}

#[test]
fn logits_and_greedy_answers_match_transformers() {
    for (model, example, (expected, notes)) in families() {
        assert_close("logits", &all_logits(&model, &model.weights, &example.0), &expected["logits"]);
        let table =
            Table::from_csv("kernel,N,bx,by,exec_time\ngemm_kernel,1024,32,8,1\nother,64,32,8,1").unwrap();
        let notes_of = Notes {
            provenance: Provenance::Unstated,
            features: table.columns()[..4].into(),
            target: "exec_time".into(),
            typical: 1.0,
            curve: Vec::new(),
        };
        let answers = LanguageModel { model, notes: notes_of }.answer(&table).unwrap();
        assert_eq!(answers.texts[0], notes["answer"].lines().next().unwrap().trim());
    }
}

#[test]
fn every_weight_gets_the_gradient_that_transformers_gives_for_the_answer_alone() {
    for (model, example, (expected, _)) in families() {
        let (loss, ours) = gradients(&model, &model.weights, &example);
        assert_close("loss", &loss, &expected["loss"]);
        assert_eq!((ours.len(), model.weights.all().count()), (expected.len() - 2, expected.len() - 2));
        ours.iter().for_each(|(name, gradient)| assert_close(name, gradient, &expected[name]));
    }
}

#[test]
fn low_rank_factors_get_the_chain_rule_and_merge_without_change() {
    for (model, example, _) in families() {
        let mut weights = with_factors(&model, 3, 1);
        assert_eq!(all_logits(&model, &weights, &example.0), all_logits(&model, &model.weights, &example.0));
        for (name, (outputs, _)) in model.config.projections() {
            weights.insert_random(format!("{name}.widen"), (outputs, 3), 0.3, &mut 5);
        }
        let mut merged = merge(&model, weights.clone());
        assert_close(
            "logits",
            &all_logits(&model, &merged, &example.0),
            &all_logits(&model, &weights, &example.0),
        );
        merged.set_trained(true);
        let (ours, whole) = (gradients(&model, &weights, &example).1, gradients(&model, &merged, &example).1);
        assert_eq!(ours.len(), 2 * model.config.projections().len());
        for (name, _) in model.config.projections() {
            let (names, whole) =
                (transformer::FACTORS.map(|it| format!("{name}.{it}")), &whole[&format!("{name}.weight")]);
            let [narrow, widen] = names.each_ref().map(|name| weights.get(name).unwrap().0);
            assert_close(&names[0], &ours[&names[0]], &widen.t().dot(whole));
            assert_close(&names[1], &ours[&names[1]], &whole.dot(&narrow.t()));
        }
    }
}

#[test]
#[ignore = "downloads 270 MB; .ci/run runs it"]
fn the_real_smollm2_matches_transformers() {
    let model = Pretrained::read("HuggingFaceTB/SmolLM2-135M".as_ref()).unwrap();
    let (tokens, likeliest, expected): (Vec<u32>, Vec<[usize; 3]>, Vec<[f32; 3]>) =
        serde_json::from_slice(&fs::read(fixture("smollm2-logits.json")).unwrap()).unwrap();
    assert_eq!(model.tokens(PROMPT).unwrap(), tokens);
    let logits = all_logits(&model, &model.weights, &tokens);
    let ours = Matrix::from_shape_fn((tokens.len(), 3), |(row, at)| logits[[row, likeliest[row][at]]]);
    assert_close("logits", &ours, &expected.into());
}

/// Twelve prompts, whose answer depends on the kernel.
fn runs() -> Table {
    let row = |at: usize| format!("{},{},{}\n", ["gemm", "copy"][at % 2], at / 2 + 1, [25.0, 0.5][at % 2]);
    Table::from_csv(&("kernel,n,time\n".to_owned() + &(0..12).map(row).collect::<String>())).unwrap()
}

#[test]
fn tuning_teaches_the_answers_and_survives_saving() -> Result<()> {
    let (runs, dir) = (runs(), tempfile::tempdir().unwrap());
    for tuning in [Tuning::new(fixture("llama")).full(), Tuning::new(fixture("qwen2")).low_rank(8)] {
        let before = tuning.clone().epochs(0).fit(&runs, &["kernel", "n"], "time")?;
        let is_typical = |time: &&f64| (*time - 12.5_f64.sqrt()).abs() < 1e-9;
        let unparsed = before.answer(&runs)?.unparsed;
        assert!(unparsed > 0 && before.predict(&runs)?.iter().filter(is_typical).count() == unparsed);
        tuning.epochs(100).learning_rate(0.02).fit(&runs, &["kernel", "n"], "time")?.save(dir.path())?;
        let after = LanguageModel::load(dir.path())?;
        assert_eq!(after.predict(&runs.drop(&["time"])?)?, runs.numbers("time")?);
        assert_eq!((after.answer(&runs)?.is_collapsed, after.learning_curve()?.len()), (false, 100));
    }
    Ok(())
}

#[test]
fn a_model_taught_one_answer_is_reported_as_collapsed() -> Result<()> {
    let same = runs().with_column("time", vec![12.3; 12])?;
    let model = Tuning::new(fixture("llama")).full().epochs(40).learning_rate(0.02).fit(
        &same,
        &["kernel", "n"],
        "time",
    )?;
    let answers = model.answer(&runs())?;
    assert_eq!((answers.is_collapsed, answers.unparsed, &answers.texts[0][..]), (true, 0, "12.3"));
    Ok(())
}

#[test]
fn a_folder_of_version_1_loads() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    Pretrained::read(&fixture("llama"))?.write(dir.path())?;
    fs::copy(fixture("language-model-v1.json"), dir.path().join(NOTES)).unwrap();
    let model = LanguageModel::load(dir.path())?;
    assert_eq!(
        (&model.prompts(&runs())?[0][..], model.notes.typical),
        ("kernel gemm, n 1, measured time:", 3.5)
    );
    Ok(())
}

#[test]
fn unsuitable_models_are_named() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = |source: &Path, feature| {
        Tuning::new(source).fit(&runs(), &[feature], "time").unwrap_err().to_string()
    };
    assert!(refusal(dir.path(), "n").contains("it has no config.json"));
    assert!(refusal("../no/such folder".as_ref(), "n").contains("neither a folder nor a model's name"));
    assert!(refusal(&fixture("llama"), "TIME").contains("may not hold the target"));

    Pretrained::read(&fixture("qwen2")).unwrap().write(dir.path()).unwrap();
    assert!(LanguageModel::check_destination(dir.path()).is_err());
    let config = fs::read_to_string(dir.path().join("config.json")).unwrap();
    for (old, new, expected) in [
        ("\"qwen2\"", "\"gpt2\"", "the architecture \"gpt2\" is not supported"),
        ("\"default\"", "\"yarn\"", "scaling \"yarn\" is not supported"),
        ("\"num_attention_heads\": 4", "\"num_attention_heads\": 0", "sizes do not fit"),
        ("\"num_hidden_layers\": 2", "\"num_hidden_layers\": 3", "no weight model.layers.2"),
    ] {
        fs::write(dir.path().join("config.json"), config.replace(old, new)).unwrap();
        assert!(refusal(dir.path(), "n").contains(expected), "{}", refusal(dir.path(), "n"));
    }
    fs::write(dir.path().join("config.json"), config).unwrap();
    fs::write(dir.path().join("model.safetensors"), "version https://git-lfs").unwrap();
    assert!(refusal(dir.path(), "n").contains("not a whole safetensors file"));
}
