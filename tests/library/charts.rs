use crate::assert_error;
use resvg::{tiny_skia::Pixmap, usvg};
use warpbook::prelude::*;
use warpbook_trees::Mt19937;

fn every_kind(table: &Table) -> Vec<Chart> {
    vec![
        table.scatter("x", "y").color("y"),
        table.line("x", "y").error_bars("x", "y"),
        table.bar("name", "y").color("name"),
        table.histogram("x").facet("name"),
        table.box_plot("name", "y").horizontal(),
        table.heat_map("name", "x", "y"),
        table.predicted_vs_measured("y", "x").facet("name").free_scales(),
    ]
}

fn table(x: Vec<f64>, y: Vec<f64>) -> Table {
    let names: Vec<_> = (0..x.len()).map(|row| format!("<n{row}>&\u{1}")).collect();
    Table::default()
        .with_column("x", x)
        .and_then(|t| t.with_column("y", y))
        .and_then(|t| t.with_column("name", names))
        .unwrap()
}

#[test]
fn awkward_data_still_gives_well_formed_svg() -> Result<()> {
    let awkward = [
        0.0,
        -1.0,
        1.0,
        1.0 + f64::EPSILON,
        5e-324,
        1e-300,
        1e299,
        f64::MAX,
        f64::MIN,
        f64::NAN,
        f64::INFINITY,
    ];
    let mut random = Mt19937::new(0);
    for case in 0..120 {
        let mut column = || (0..case % 12).map(|_| awkward[random.up_to(10) as usize]).collect();
        for chart in every_kind(&table(column(), column())) {
            for chart in [chart.clone().log_x().log_y().size(200, 200), chart] {
                let svg = chart.to_svg()?;
                assert!(usvg::roxmltree::Document::parse(&svg).is_ok() && !svg.contains("NaN"), "{svg}");
            }
        }
    }
    Ok(())
}

#[test]
fn rows_that_cannot_be_placed_are_counted() -> Result<()> {
    let svg = table(vec![1.0, 2.0, 3.0], vec![1.0, f64::NAN, -1.0]).scatter("x", "y").log_y().to_svg()?;
    assert!(svg.contains("2 of 3 rows are not shown"));
    assert!(table(vec![], vec![]).scatter("x", "y").to_svg()?.contains("no data"));
    assert_error(Table::from_csv("k,v\na,1\na,2")?.bar("k", "v").to_svg(), "group_by");
    Ok(())
}

#[test]
fn a_hundred_thousand_points_stay_under_300_kb() -> Result<()> {
    let mut random = Mt19937::new(0);
    let mut column = || (0..100_000).map(|_| random.uniform()).collect::<Vec<_>>();
    let cloud = table(column(), column())
        .with_column("group", column().iter().map(|u| (u * 8.0) as i64).collect::<Vec<_>>())?;
    let scatter = cloud.scatter("x", "y");
    for chart in [
        scatter.clone(),
        scatter.clone().color("group"),
        scatter.facet("group").color("x"),
        cloud.line("x", "y"),
    ] {
        let stored = serde_json::to_string(&chart.to_svg()?).unwrap().len();
        assert!((10_000..300_000).contains(&stored), "{stored} bytes");
    }
    assert_error(cloud.scatter("x", "y").error_bars("x", "y").to_svg(), "room for 2000");
    Ok(())
}

#[test]
fn saved_pictures_hold_their_marks_and_text() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let saved = |chart: &Chart, name: &str| {
        chart.save(dir.path().join(name)).map(|()| std::fs::read(dir.path().join(name)).unwrap())
    };
    let chart = Table::from_csv("k,v\na,1\nb,3")?.bar("k", "v").title("Title").size(400, 300);

    let image = Pixmap::decode_png(&saved(&chart, "c.png")?).unwrap();
    let pixel = |x, y| image.pixel(x, y).unwrap();
    let bar_height =
        |x| (0..600).filter(|&y| (pixel(x, y).red(), pixel(x, y).blue()) == (0, 0xb2)).count() as f64;
    assert!((bar_height(600) / bar_height(260) - 3.0).abs() < 0.05);
    let title_ink =
        (20..100).flat_map(|x| (20..60).map(move |y| (x, y))).filter(|&(x, y)| pixel(x, y).red() < 100);
    assert!(title_ink.count() > 100);

    let pdf = saved(&chart, "c.pdf")?;
    assert!(pdf.starts_with(b"%PDF") && String::from_utf8_lossy(&pdf).contains("DejaVuSans"));
    assert_eq!(saved(&chart, "again.pdf")?, pdf);

    let svg = saved(&chart, "c.svg")?;
    assert_error(chart.clone().color("absent").save(dir.path().join("c.svg")), "absent");
    assert_eq!(std::fs::read(dir.path().join("c.svg")).unwrap(), svg);
    assert_error(chart.save(dir.path().join("c.bmp")), ".svg, .png or .pdf");
    Ok(())
}

#[test]
fn a_heat_map_writes_its_cells_alike() -> Result<()> {
    for (cells, labels) in [([0.25, 1.0], [">0.25<", ">1.00<"]), ([0.0, 7.0], [">0<", ">7<"])] {
        let table = Table::from_csv("a,b\np,r\nq,r")?.with_column("value", cells)?;
        let svg = table.heat_map("a", "b", "value").to_svg()?;
        assert!(labels.iter().all(|label| svg.contains(label)) && !svg.contains(">0.00<"), "{svg}");
    }
    Ok(())
}
