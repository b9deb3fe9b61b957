//! Choosing rows and columns, and computing new ones.

use super::{Table, Values};
use crate::{Error, Result, error::catch_polars};
use polars::prelude::{Expr, IdxCa, IdxSize, IntoLazy, LazyFrame, SortMultipleOptions, col};

impl Table {
    /// The rows for which `condition` holds.
    pub fn filter(&self, condition: Expr) -> Result<Self> {
        let condition = self.resolve(condition)?;
        self.query(|frame| frame.filter(condition))
    }

    /// Adds a column computed from others, or replaces the one with that name.
    ///
    /// As in Rust, `/` between two integer columns drops the remainder.
    pub fn derive(&self, name: &str, value: Expr) -> Result<Self> {
        let value = self.resolve(value)?.alias(name);
        self.query(|frame| frame.with_column(value))
    }

    /// Adds a column of given values, or replaces the one with that name.
    ///
    /// ```
    /// let table = warpbook::Table::default().with_column("n", [1, 2])?.with_column("ms", [0.5, 0.9])?;
    /// assert_eq!(table.len(), 2);
    /// # Ok::<(), warpbook::Error>(())
    /// ```
    pub fn with_column(&self, name: &str, values: impl Into<Values>) -> Result<Self> {
        self.insert(name, values.into())
    }

    // Not generic, so that cells do not compile it again.
    fn insert(&self, name: &str, Values(column): Values) -> Result<Self> {
        if self.frame.width() > 0 && column.len() != self.len() {
            return Err(Error::invalid(format!(
                "column {name:?} has {} values but the table has {} rows",
                column.len(),
                self.len()
            )));
        }
        let mut frame = self.frame.clone();
        frame.with_column(column.with_name(name.into()))?;
        Ok(self.derived(frame).with_origin_of(self))
    }

    /// These columns, in this order.
    pub fn select(&self, columns: &[&str]) -> Result<Self> {
        Ok(self.derived(self.frame.select(self.names(columns)?)?))
    }

    /// All but these columns.
    pub fn drop(&self, columns: &[&str]) -> Result<Self> {
        Ok(self.derived(self.frame.drop_many(self.names(columns)?)))
    }

    /// Gives a column another name.
    pub fn rename(&self, from: &str, to: &str) -> Result<Self> {
        let mut frame = self.frame.clone();
        frame.rename(self.column(from)?.name(), to.into())?;
        Ok(self.derived(frame))
    }

    /// Rising order by these columns. Ties keep their order, and missing values come last.
    pub fn sort(&self, by: &[&str]) -> Result<Self> {
        self.sorted(by, false)
    }

    /// As [`Table::sort`], in falling order.
    pub fn sort_descending(&self, by: &[&str]) -> Result<Self> {
        self.sorted(by, true)
    }

    fn sorted(&self, by: &[&str], descending: bool) -> Result<Self> {
        let options = SortMultipleOptions::new()
            .with_order_descending(descending)
            .with_nulls_last(true)
            .with_maintain_order(true);
        let by = self.exprs(by)?;
        self.query(|frame| frame.sort_by_exprs(by, options))
    }

    /// The first `count` rows.
    pub fn head(&self, count: usize) -> Self {
        self.derived(self.frame.head(Some(count)))
    }

    /// `count` rows drawn without replacement, in random order, or all of them if there are fewer.
    pub fn sample(&self, count: usize, seed: u32) -> Result<Self> {
        self.take(&warpbook_trees::Mt19937::new(seed).permutation(self.len())[..count.min(self.len())])
    }

    /// The rows at these positions, counted from 0.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::invalid(format!("there is no row {row} in a table of {} rows", self.len())));
        }
        let rows = IdxCa::from_vec("".into(), rows.iter().map(|&row| row as IdxSize).collect());
        Ok(self.derived(self.frame.take(&rows)?))
    }

    /// The rows in which none of `columns` is missing, NaN or infinite.
    pub fn drop_missing(&self, columns: &[&str]) -> Result<Self> {
        let mut rows: Vec<usize> = (0..self.len()).collect();
        for column in columns {
            let present: Vec<bool> = match self.is_numeric(column)? {
                true => self.numbers(column)?.iter().map(|value| value.is_finite()).collect(),
                false => self.strings(column)?.iter().map(|text| !text.is_empty()).collect(),
            };
            rows.retain(|&row| present[row]);
        }
        self.take(&rows)
    }

    pub(super) fn names(&self, columns: &[&str]) -> Result<Vec<String>> {
        columns.iter().map(|name| Ok(self.column(name)?.name().to_string())).collect()
    }

    pub(super) fn exprs(&self, columns: &[&str]) -> Result<Vec<Expr>> {
        Ok(self.names(columns)?.into_iter().map(col).collect())
    }

    /// `expr` with its column names checked, and spelled as the frame spells them.
    pub(super) fn resolve(&self, expr: Expr) -> Result<Expr> {
        let mut unknown = None;
        let resolved = expr.map_expr(|part| match &part {
            Expr::Column(name) => match self.column(name) {
                Ok(column) => Expr::Column(column.name().clone()),
                Err(error) => {
                    unknown.get_or_insert(error);
                    part
                }
            },
            _ => part,
        });
        unknown.map_or(Ok(resolved), Err)
    }

    pub(super) fn query(&self, plan: impl FnOnce(LazyFrame) -> LazyFrame) -> Result<Self> {
        Ok(self.derived(catch_polars(|| plan(self.frame.clone().lazy()).collect())?))
    }
}
