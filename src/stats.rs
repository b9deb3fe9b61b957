//! Small statistics over slices. Each gives NaN for no values.

use std::{collections::HashMap, hash::Hash};

/// The arithmetic mean.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The population variance.
pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.len() as f64
}

/// The population deviation, or 1 for values that differ by no more than rounding.
pub fn scale(values: &[f64]) -> f64 {
    let deviation = variance(values).sqrt();
    if deviation > mean(values).abs() * values.len() as f64 * f64::EPSILON { deviation } else { 1.0 }
}

/// The finite values, in rising order.
pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// Interpolates linearly, as NumPy does by default.
pub fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let position = fraction * last as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

/// Of the finite values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

/// The items that share each key, with keys in order of first appearance.
pub fn group<K: Hash + Eq + Clone, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut positions = HashMap::new();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        let position = *positions.entry(key).or_insert_with_key(|key: &K| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}

/// The distinct keys in order of first appearance, and each item's position among them.
pub fn levels<K: Hash + Eq + Clone>(keys: Vec<K>) -> (Vec<K>, Vec<usize>) {
    let mut codes = vec![0; keys.len()];
    let groups = group(keys.into_iter().zip(0..));
    for (code, (_, rows)) in groups.iter().enumerate() {
        rows.iter().for_each(|&row: &usize| codes[row] = code);
    }
    (groups.into_iter().map(|(key, _)| key).collect(), codes)
}
