use crate::{assert_close, assert_error};
use warpbook::prelude::*;

fn runs() -> Table {
    Table::from_csv("gpu,ProblemSize,ms\nb,2,4.0\na,1,1.0\nb,1,3.0\na,2,\n").unwrap()
}

#[test]
fn verbs_give_the_expected_rows() -> Result<()> {
    let csv = |table: Table| table.render(Format::Csv).unwrap();
    assert_eq!(csv(runs().filter(col("MS").gt(lit(2)))?.select(&["ms"])?), "ms\n4.0\n3.0\n");
    assert_eq!(csv(runs().group_by(&["gpu"], &[col("ms").mean()])?), "gpu,ms\nb,3.5\na,1.0\n");
    assert_eq!(runs().sort_descending(&["ms"])?.strings("ms")?, ["4.0", "3.0", "1.0", ""]);
    assert_eq!(runs().derive("twice", col("ProblemSize") * lit(2))?.numbers("twice")?, [4.0, 2.0, 2.0, 4.0]);

    let wide = runs().pivot(&["ProblemSize"], "gpu", "ms")?;
    assert_eq!(csv(wide.clone()), "ProblemSize,b,a\n2,4.0,\n1,3.0,1.0\n");
    assert_eq!(
        wide.unpivot(&["a", "b"], "gpu", "ms")?.drop_missing(&["ms"])?.numbers("ms")?,
        [1.0, 4.0, 3.0]
    );

    let cards = Table::from_csv("gpu,sms\na,80\nc,24")?;
    assert_eq!(runs().join(&cards, &["gpu"])?.numbers("ProblemSize")?, [1.0, 2.0]);
    assert_eq!(runs().left_join(&cards, &["gpu"])?.strings("sms")?, ["", "80", "", "80"]);
    assert_eq!(runs().to_ndarray(&["ms", "ProblemSize"])?.row(0).to_vec(), [4.0, 2.0]);
    Ok(())
}

#[test]
fn describe_agrees_with_pandas() -> Result<()> {
    let summary = runs()
        .describe()?
        .to_ndarray(&["count", "missing", "mean", "std", "min", "25%", "median", "75%", "max"])?;
    assert_close(&summary.row(2).to_vec(), &[3.0, 1.0, 2.666667, 1.527525, 1.0, 2.0, 3.0, 3.5, 4.0], 1e-6);
    Ok(())
}

#[test]
fn an_unknown_column_names_the_nearest_in_every_verb() {
    let (runs, typo) = (runs(), "ProblmSize");
    let results = [
        runs.select(&[typo]),
        runs.drop(&[typo]),
        runs.sort(&[typo]),
        runs.rename(typo, "n"),
        runs.filter(col(typo).gt(lit(1))),
        runs.derive("x", lit(1) + col(typo)),
        runs.group_by(&["gpu"], &[col(typo).sum()]),
        runs.join(&runs, &[typo]),
        runs.pivot(&["gpu"], typo, "ms"),
    ];
    results.into_iter().for_each(|result| assert_error(result, "did you mean \"ProblemSize\"?"));
    assert_error(runs.scatter(typo, "ms").to_svg(), "did you mean \"ProblemSize\"?");
}

#[test]
fn misuse_is_an_error() {
    assert_error(runs().with_column("x", [1]), "1 values but the table has 4 rows");
    assert_error(runs().take(&[4]), "no row 4");
    assert_error(runs().numbers("gpu"), "row 1: \"b\" is not a number");
    assert_error(runs().pivot(&[], "gpu", "ms"), "group_by first");
    assert!(runs().filter(col("gpu").gt(lit(1))).is_err());
    assert!(runs().rename("gpu", "ms").is_err());
}

#[test]
fn users_text_stays_text() -> Result<()> {
    let table = Table::default().with_column("<b>", ["=1+1", "a|b_$\\x&"])?;
    assert_eq!(table.render(Format::Csv)?, "<b>\n'=1+1\na|b_$\\x&\n");
    assert!(table.render(Format::Html)?.contains("&lt;b&gt;"));
    assert!(table.render(Format::Markdown)?.contains(r"a\|b\_\$\\x\&"));
    assert!(table.render(Format::Latex)?.contains(r"a\textbar{}b\_\$\textbackslash{}x\&"));
    let json: serde_json::Value = serde_json::from_str(&table.render(Format::Json)?).unwrap();
    assert_eq!(json[1]["<b>"], "a|b_$\\x&");
    Ok(())
}

#[test]
fn simulated_data_is_labelled_wherever_it_goes() -> Result<()> {
    let simulated = runs().with_provenance(Provenance::Simulated);
    let measured = runs().with_provenance(Provenance::Measured("us".into()));
    let mixed = measured.join(&simulated, &["gpu"])?.count(&["gpu"])?;
    for format in [Format::Text, Format::Csv, Format::Json, Format::Markdown, Format::Latex, Format::Html] {
        assert!(mixed.render(format)?.to_lowercase().contains("simulated"), "{format:?}");
    }
    let fit = Linear::default().fit(&simulated.head(3), &["ProblemSize"], "ms")?;
    assert!(fit.importances().bar().to_svg()?.contains("SIMULATED"));
    assert!(fit.score(&measured.head(3))?.to_string().contains("SIMULATED"));
    Ok(())
}

#[test]
fn a_long_table_shows_its_ends_and_saves_whole() -> Result<()> {
    let table = Table::default().with_column("n", (0..1000).collect::<Vec<i32>>())?;
    let shown = table.to_string();
    assert!(shown.contains("999") && !shown.contains("500") && shown.ends_with("1000 rows × 1 columns"));
    assert_eq!(table.render(Format::Markdown)?.lines().count(), 1002);
    Ok(())
}
