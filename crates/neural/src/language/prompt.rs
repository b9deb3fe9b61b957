//! Rows as text, and answers as numbers.

use warpbook::{Error, Result, Table, display::note, internal};

/// One answer's share from which a model has collapsed, and the fewest questions that can show it.
const COLLAPSE: f64 = 0.9;
const FEWEST_QUESTIONS: usize = 10;
const LONGEST_CELL: usize = 200;

/// To three significant figures, with no exponent.
pub fn spell(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    format!("{rounded}")
}

/// One for each row. It names the target, and holds no example of an answer.
pub fn prompts(table: &Table, features: &[String], target: &str) -> Result<Vec<String>> {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let mut prompts = vec![String::new(); table.len()];
    for feature in features {
        let (label, is_numeric) = (words(&feature.replace('_', " ")), table.is_numeric(feature)?);
        for (row, (prompt, cell)) in prompts.iter_mut().zip(table.strings(feature)?).enumerate() {
            if cell.is_empty() || cell.len() > LONGEST_CELL {
                let error = Error::invalid(format!("the value is missing or over {LONGEST_CELL} bytes long"));
                return Err(internal::blame_row(table, row, error.at(format!("column {feature:?}"))));
            }
            let value = match cell.parse::<f64>() {
                Ok(value) if is_numeric && value.fract() == 0.0 => format!("{value}"),
                Ok(value) if is_numeric => spell(value),
                _ => words(&cell),
            };
            *prompt += &format!("{label} {value}, ");
        }
    }
    Ok(prompts
        .into_iter()
        .map(|prompt| format!("{prompt}measured {}:", words(&target.replace('_', " "))))
        .collect())
}

/// The number above zero that `answer` begins with.
fn parse(answer: &str) -> Option<f64> {
    let word = answer.split_whitespace().next()?.trim_end_matches([',', '.', ';']);
    word.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)
}

/// What a [`LanguageModel`](super::LanguageModel) wrote for each row of a table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answers {
    /// Up to the end of its first line.
    pub texts: Vec<String>,
    /// The number that each begins with, if that is above zero.
    pub values: Vec<Option<f64>>,
    /// How many rows have no such number.
    pub unparsed: usize,
    /// The share of distinct prompts that got the commonest answer.
    pub commonest_share: f64,
    /// Whether that share is 90% or more, of at least ten prompts.
    pub is_collapsed: bool,
    typical: f64,
}

impl Answers {
    /// `distinct` has one answer for each distinct prompt, and `rows` says which is each row's.
    pub(super) fn new(distinct: &[String], rows: &[usize], typical: f64) -> Self {
        let meanings =
            distinct.iter().map(|text| parse(text).map_or(text.clone(), |value| value.to_string()));
        let (kinds, codes) = internal::levels(meanings.collect());
        let mut counts = vec![0_usize; kinds.len()];
        codes.into_iter().for_each(|code| counts[code] += 1);
        let commonest_share = counts.into_iter().max().unwrap_or(0) as f64 / distinct.len().max(1) as f64;
        let values: Vec<_> = rows.iter().map(|&at| parse(&distinct[at])).collect();
        Self {
            texts: rows.iter().map(|&at| distinct[at].clone()).collect(),
            unparsed: values.iter().filter(|value| value.is_none()).count(),
            values,
            typical,
            commonest_share,
            is_collapsed: distinct.len() >= FEWEST_QUESTIONS && commonest_share >= COLLAPSE,
        }
    }

    /// One number for each row, where an answer that does not parse counts as the geometric mean of the training
    /// rows. A note says how many did not, and whether the model has collapsed.
    pub fn numbers(&self) -> Vec<f64> {
        if self.unparsed > 0 {
            note(&format!(
                "{} of {} answers are not numbers above zero, and count as the training rows' typical value",
                self.unparsed,
                self.texts.len()
            ));
        }
        if self.is_collapsed {
            note(&format!(
                "the language model has collapsed: {:.0}% of its answers are the same",
                100.0 * self.commonest_share
            ));
        }
        self.values.iter().map(|value| value.unwrap_or(self.typical)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_one_line_and_holds_no_time() {
        let table = Table::from_csv("kernel,flop_rate,N,time_ms\n\"a\nb\",1.23456,16384,7.5").unwrap();
        let prompts = prompts(&table, &["kernel", "flop_rate", "N"].map(String::from), "time_ms").unwrap();
        assert_eq!(prompts, ["kernel a b, flop rate 1.23, N 16384, measured time ms:"]);
        assert_eq!([0.002_649, 12.0, 211_772.5].map(spell), ["0.00265", "12", "212000"]);
    }

    #[test]
    fn collapse_and_nonsense_are_counted() {
        let answers = |texts: &[&str]| {
            Answers::new(
                &Vec::from_iter(texts.iter().map(|it| it.to_string())),
                &Vec::from_iter(0..texts.len()),
                1.0,
            )
        };
        let mixed = answers(&[" 1.5 ms", "2e-3,", "fast", "", "0", "-1", "inf", "NaN", "3x", "7."]);
        assert_eq!(Vec::from_iter(mixed.values.iter().flatten().copied()), [1.5, 0.002, 7.0]);
        assert_eq!((mixed.unparsed, mixed.is_collapsed), (7, false));
        assert!(answers(&[&["12.345"; 5][..], &["12.3450 ms"; 4], &["1"]].concat()).is_collapsed);
        // One prompt asked many times is no collapse.
        assert!(!Answers::new(&["1".into()], &[0; 50], 1.0).is_collapsed);
    }
}
