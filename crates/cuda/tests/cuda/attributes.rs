//! Attributes that limit a launch.

use super::{assert_has, cell, storing, widths};
use warpbook_cuda::Source;

/// A free kernel `k` with `attribute` in each place where one may stand.
fn placed(attribute: &str) -> impl Iterator<Item = Source> {
    let body = "{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) b[i] = 1; }";
    let headings = [
        format!("{attribute} __global__ void k(int *b, int n)"),
        format!("__global__ {attribute} void k(int *b, int n)"),
        format!("__global__ void {attribute} k(int *b, int n)"),
    ];
    headings.into_iter().flat_map(move |heading| {
        let heading = format!("#define MOST 128\n{heading}");
        [Source::new(&format!("{heading} {body}")), storing(&format!("{heading};"), "", "1")]
    })
}

#[test]
fn a_bound_holds_however_it_is_spelt() {
    for (attribute, expected) in [
        ("__launch_bounds__(MOST, 2)", &[32.0, 64.0, 128.0][..]),
        ("__attribute__((used, launch_bounds(MOST / 2)))", &[32.0, 64.0]),
        ("__attribute__((amdgpu_flat_work_group_size(64, MOST), amdgpu_waves_per_eu(2)))", &[64.0, 128.0]),
        ("[[clang::amdgpu_flat_work_group_size(96, 96)]]", &[96.0]),
        ("__launch_bounds__(MOST) __attribute__((launch_bounds(32)))", &[32.0]),
    ] {
        placed(attribute).for_each(|source| assert_eq!(widths(&source, 4096), expected, "{source:?}"));
    }
    let trailing = "__global__ void k(int *b, int n) __attribute__((launch_bounds(32)));";
    assert_eq!(widths(&storing(trailing, "", "1"), 4096), [32.0]);
}

#[test]
fn other_attributes_and_other_kernels_set_no_bound() {
    let free = widths(&storing("", "", "1"), 4096);
    for attribute in
        ["__attribute__((aligned(block_size)))", "__attribute__((amdgpu_flat_work_group_size(0, 0)))"]
    {
        placed(attribute).for_each(|source| assert_eq!(widths(&source, 4096), free, "{source:?}"));
    }
    assert_eq!(widths(&storing("__global__ void __launch_bounds__(32) other();", "", "1"), 4096), free);
}

#[test]
fn an_attribute_that_leaves_no_choice_is_named() {
    for (attribute, cause) in [
        ("__cluster_dims__(4, 1, 1)", "line 2 has __cluster_dims__, which sets the shape of the launch"),
        ("__block_size__((128, 1, 1))", "has __block_size__"),
        ("__attribute__((reqd_work_group_size(8, 8, 1)))", "has reqd_work_group_size"),
        ("__launch_bounds__(THREADS)", "has THREADS in __launch_bounds__, whose value is not known"),
    ] {
        for source in placed(attribute) {
            assert_eq!(cell(&source, "k", 64, "status"), "no advice");
            assert_has(cell(&source, "k", 64, "reason"), cause);
        }
    }
}
