//! Verbs that change what a row means: grouping, joining, stacking, pivoting and summarising.

use super::{Table, Values};
use crate::{Error, Result, error::catch_polars, stats};
use polars::prelude::{
    DataType, Expr, IdxCa, IdxSize, IntoLazy, JoinArgs, JoinType, MaintainOrderJoin, UnionArgs, concat, len,
};

const MAX_PIVOT_COLUMNS: usize = 10_000;

impl Table {
    /// One row per combination of `keys`, in order of first appearance, with `aggregates` such as
    /// `col("time_ms").median()` beside it. With no keys, one row for the whole table.
    pub fn group_by(&self, keys: &[&str], aggregates: &[Expr]) -> Result<Self> {
        let keys = self.exprs(keys)?;
        let aggregates =
            aggregates.iter().map(|expr| self.resolve(expr.clone())).collect::<Result<Vec<_>>>()?;
        self.query(|frame| {
            if keys.is_empty() {
                frame.select(aggregates)
            } else {
                frame.group_by_stable(keys).agg(aggregates)
            }
        })
    }

    /// How many `rows` have each combination of `keys`.
    pub fn count(&self, keys: &[&str]) -> Result<Self> {
        self.group_by(keys, &[len().cast(DataType::Int64).alias("rows")])
    }

    /// Each row beside the rows of `other` that agree with it in the columns `on`. Rows without a
    /// partner are dropped. A clashing name from `other` ends in `_right`.
    pub fn join(&self, other: &Self, on: &[&str]) -> Result<Self> {
        self.joined(other, on, JoinType::Inner)
    }

    /// As [`Table::join`], but a row without a partner stays, with missing values.
    pub fn left_join(&self, other: &Self, on: &[&str]) -> Result<Self> {
        self.joined(other, on, JoinType::Left)
    }

    fn joined(&self, other: &Self, on: &[&str], how: JoinType) -> Result<Self> {
        let (left, right) = (self.exprs(on)?, other.exprs(on)?);
        let args = JoinArgs { maintain_order: MaintainOrderJoin::LeftRight, ..JoinArgs::new(how) };
        let joined = self.query(|frame| frame.join(other.frame.clone().lazy(), left, right, args))?;
        Ok(joined.with_provenance(self.provenance.and(&other.provenance)))
    }

    /// The tables one under another. They need the same columns, in any order.
    pub fn concat(tables: &[Self]) -> Result<Self> {
        let Some(first) = tables.first() else { return Ok(Self::default()) };
        let columns = first.columns();
        let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
        let (mut frames, mut provenance) = (Vec::new(), first.provenance.clone());
        for (index, table) in tables.iter().enumerate() {
            let place = format!("table {}", index + 1);
            if table.frame.width() > columns.len() {
                return Err(Error::invalid("it has more columns than the first")
                    .at(place)
                    .fix("select the same columns in each"));
            }
            let mut frame = table.select(&columns).map_err(|error| error.at(place))?.frame;
            frame.set_column_names(&columns)?;
            frames.push(frame.lazy());
            provenance = provenance.and(&table.provenance);
        }
        let args = UnionArgs { to_supertypes: true, rechunk: true, ..UnionArgs::default() };
        Ok(Self::from(catch_polars(|| concat(frames, args)?.collect())?).with_provenance(provenance))
    }

    /// Spreads `values` out, with one row per combination of `rows` and one column per entry of
    /// `columns`, both in order of first appearance.
    ///
    /// ```
    /// let long = warpbook::Table::from_csv("n,gpu,ms\n1,a,0.5\n1,b,0.7\n2,a,0.9")?;
    /// let wide = long.pivot(&["n"], "gpu", "ms")?;
    /// assert_eq!(wide.columns(), ["n", "a", "b"]);
    /// # Ok::<(), warpbook::Error>(())
    /// ```
    pub fn pivot(&self, rows: &[&str], columns: &str, values: &str) -> Result<Self> {
        let keys = rows.iter().map(|name| self.strings(name)).collect::<Result<Vec<_>>>()?;
        let groups = stats::group(
            (0..self.len()).map(|row| (keys.iter().map(|key| &key[row]).collect::<Vec<_>>(), row)),
        );
        let (names, codes) = stats::levels(self.strings(columns)?);
        if names.len() > MAX_PIVOT_COLUMNS {
            return Err(Error::invalid(format!(
                "{columns:?} would make {} columns, over the limit of {MAX_PIVOT_COLUMNS}",
                names.len()
            )));
        }
        let mut sources = vec![vec![None; groups.len()]; names.len()];
        for (position, (_, members)) in groups.iter().enumerate() {
            for &row in members {
                if sources[codes[row]][position].replace(row as IdxSize).is_some() {
                    let cause = format!("another row has the same {rows:?} and {columns:?}");
                    return Err(Error::invalid(cause)
                        .at(format!("row {}", row + 1))
                        .fix("reduce them to one with group_by first"));
                }
            }
        }
        let values = self.column(values)?;
        let mut wide =
            self.select(rows)?.take(&groups.iter().map(|(_, members)| members[0]).collect::<Vec<_>>())?;
        for (name, source) in names.iter().zip(sources) {
            if wide.columns().contains(name) {
                return Err(Error::invalid(format!("the new column {name:?} would replace a key"))
                    .fix("rename the key"));
            }
            wide = wide.with_column(name, Values(values.take(&IdxCa::from_iter(source))?))?;
        }
        Ok(wide)
    }

    /// The reverse of [`Table::pivot`]: stacks `columns` into one called `values`, with a column
    /// called `names` that says where each came from.
    pub fn unpivot(&self, columns: &[&str], names: &str, values: &str) -> Result<Self> {
        let rest = self.drop(columns)?;
        let part = |name: &&str| {
            rest.with_column(names, vec![*name; self.len()])?
                .with_column(values, Values(self.column(name)?.clone()))
        };
        Self::concat(&columns.iter().map(part).collect::<Result<Vec<_>>>()?)
    }

    /// One row per column: how many values are present, missing and distinct and, for numbers,
    /// their mean, sample deviation and quartiles.
    pub fn describe(&self) -> Result<Self> {
        let names = self.columns();
        let (mut present, mut distinct, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for name in &names {
            let known = self.select(&[name])?.drop_missing(&[name])?;
            present.push(known.len());
            distinct.push(stats::levels(known.strings(name)?).0.len());
            numbers.push(if known.is_numeric(name)? {
                stats::sorted(known.numbers(name)?)
            } else {
                Vec::new()
            });
        }
        let each = |statistic: &dyn Fn(&[f64]) -> f64| {
            numbers.iter().map(|values| statistic(values)).collect::<Values>()
        };
        let deviation = |values: &[f64]| {
            (stats::variance(values) * values.len() as f64 / (values.len() as f64 - 1.0)).sqrt()
        };
        let mut columns = vec![
            ("column", names.clone().into()),
            ("count", present.clone().into()),
            ("missing", present.iter().map(|count| self.len() - count).collect()),
            ("distinct", distinct.into()),
            ("mean", each(&stats::mean)),
            ("std", each(&deviation)),
        ];
        for (name, fraction) in [("min", 0.0), ("25%", 0.25), ("median", 0.5), ("75%", 0.75), ("max", 1.0)] {
            columns.push((name, each(&|values| stats::quantile(values, fraction))));
        }
        Self::of(&self.provenance, columns)
    }
}
