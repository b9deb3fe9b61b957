use crate::{assert_close, assert_error};
use warpbook::prelude::*;

/// 10 TFLOP/s, 100 in FP16, 500 GB/s from DRAM and 2,000 from L2.
fn round_numbers() -> Result<Roofline> {
    let figures = [
        ("sm_count", 100.0),
        ("clock_mhz", 1000.0),
        ("fp32_per_clock", 100.0),
        ("matrix_fp16_per_clock", 1000.0),
        ("bandwidth_gb_per_s", 500.0),
        ("l2_gb_per_s", 2000.0),
    ];
    Ok(Roofline::of(
        &figures.into_iter().try_fold(Device::named("t4")?, |it, (name, value)| it.with(name, value))?,
    ))
}

const KERNELS: &str = "kernel,dtype,flops,bytes,l2_bytes,time_ms
copy,,0,1e9,,4
dense,,1e10,1e8,,2
<half>,fp16,1e10,1e8,,0.25
chatty,,1e10,1e8,8e9,5";

#[test]
fn each_kernel_meets_its_lowest_ceiling() -> Result<()> {
    let (roofline, kernels) = (round_numbers()?, Table::from_csv(KERNELS)?);
    let placed = roofline.place(&kernels)?;
    assert_eq!(placed.strings("bound")?, ["DRAM", "FP32", "DRAM", "L2"]);
    assert_close(&placed.numbers("roof_pct")?, &[50.0, 50.0, 80.0, 80.0], 1e-9);
    assert_close(&[roofline.ridge(Precision::Fp16, Memory::L2)?], &[50.0], 1e-9);

    let measured = roofline.measured_bandwidth(Memory::Dram, 400e9)?.place(&kernels)?;
    assert_close(&measured.numbers("roof_pct")?, &[62.5, 50.0, 100.0, 80.0], 1e-9);
    assert_eq!(measured.strings("origin")?[..2], ["measured", "catalogue"]);

    let svg = roofline.chart(&kernels)?.to_svg()?;
    for text in ["&lt;half&gt; 80%", "chatty (L2) 80%", "FP16, 100 TFLOP/s", "1 of the dots are not shown"] {
        assert!(svg.contains(text), "{text}");
    }
    let beaten = roofline.measured_bandwidth(Memory::Dram, 320e9)?.chart(&kernels)?;
    assert!(beaten.to_svg()?.contains("&lt;half&gt; 125%"));
    Ok(())
}

#[test]
fn a_measured_devices_ceilings_are_called_measured() -> Result<()> {
    let origins = |device: &Device| {
        let ridges = Roofline::of(device).ridges()?;
        Ok::<_, Error>([ridges.strings("peak_origin")?, ridges.strings("bandwidth_origin")?].concat())
    };
    let ours = Device::read("data/h100/gpu.toml")?;
    assert_eq!(origins(&ours)?, ["measured"; 4]);
    assert_eq!(origins(&ours.with("sm_count", 66.0)?)?, ["catalogue"; 4]);
    assert!(origins(&Device::named("v100 pcie")?)?.iter().all(|it| it == "catalogue"));
    Ok(())
}

#[test]
fn impossible_kernels_are_refused() -> Result<()> {
    let place =
        |row: &str| round_numbers()?.place(&Table::from_csv(&format!("flops,bytes,time_ms,dtype\n{row}"))?);
    assert_error(place("1,1,0,"), "row 1, column \"time_ms\"");
    assert_error(place("-1,1,1,"), "column \"flops\": -1 is out of range");
    assert_error(place("1,,1,"), "the cell is empty");
    assert_error(place("1,1,1,fp8"), "has no fp8 rate");
    assert_error(round_numbers()?.measured_peak(Precision::Fp32, 9.5), "give it in FLOP/s");
    Ok(())
}
