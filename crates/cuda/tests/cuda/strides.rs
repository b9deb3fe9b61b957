//! Strides, trip counts and the study's counts.

use super::{assert_has, cell, with_body};
use warpbook_cuda::Source;

/// Each access as `array stride_x stride_y loads stores`.
fn accesses(source: &Source) -> Vec<String> {
    let table = source.kernel("k").unwrap().accesses().unwrap();
    let columns =
        ["array", "stride_x", "stride_y", "loads", "stores"].map(|name| table.strings(name).unwrap());
    (0..table.len())
        .map(|row| columns.each_ref().map(|column| column[row].replace(' ', "")).join(" "))
        .collect()
}

#[test]
fn an_index_is_followed_however_it_is_spelled() {
    for body in [
        "b[y * n + x] = 0;",
        "int at = n; at *= y; at += x; b[at] = 0;",
        "float *row = b + y * n; row[x] = 0;",
        "*(&b[x] + (size_t)n * y) = 0;",
        "auto &cell = b[static_cast<long>(y) * n + x]; cell = 0;",
        "b[__mul24(y, n) + ((x << 1) - x)] = 0;",
        "int at(y), row(n * at); b[row + x] = 0;",
        "b[(x + (n)) % (n) + ((y) * (n))] = 0;",
        "if (x < n && y > -1 and not (n < 2)) b[y * n + x] = 0;",
        "b[({ __typeof__(y) row = y; row * n; }) + x] = 0;",
        "int2 at = make_int2(x, y); b[at.y * n + at.x] = 0;",
        "uint3 at; at.y = y; at.x = x; const uint3 &same = at; b[same.y * n + same.x] = 0;",
        "int2 at = {y, 0}; at.x *= n; b[at.x + dim3(1, 2, x).z] = 0;",
        "int at; if (n > 4) at = y * n + x; else at = x + n * y; b[at] = 0;",
    ] {
        assert_eq!(accesses(&with_body(body)), ["b 1 n 0 1"], "{body}");
    }
    assert_eq!(accesses(&with_body("b[3 * x + y] = a[n - x];")), ["a -1 0 1 0", "b 3 1 0 1"]);
}

#[test]
fn a_cast_to_a_named_type_is_not_taken_for_arithmetic() {
    let source = |body: &str| {
        Source::new(&format!(
            "typedef int Index;
             #define PITCH 3
             template <class T, int uint> __global__ void k(const int *a, float *b, int n) {{
                 int x = blockIdx.x * blockDim.x + threadIdx.x;
                 {body}
             }}"
        ))
    };
    for (body, expected) in [
        ("b[x] = (T)*(a + 2 * x);", &["a 2 0 1 0", "b 1 0 0 1"][..]),
        ("b[x] = (half) *a;", &["a 0 0 1 0", "b 1 0 0 1"]),
        ("b[n + 2 * (Index)-x] = 0;", &["b -2 0 0 1"]),
        ("b[(Index)-1 * (Index)+x * PITCH] = 0;", &["b -3 0 0 1"]),
        ("b[7 * (Index)(T)-x] = 0;", &["b -7 0 0 1"]),
        ("b[8 * (int)(Index)-x] = 0;", &["b -8 0 0 1"]),
        ("b[x] = (half)(T)(Index)*a;", &["a 0 0 1 0", "b 1 0 0 1"]),
        ("b[(Index)(2 * x)] = (T)(a[x]);", &["a 1 0 1 0", "b 2 0 0 1"]),
        ("using Own = long; b[5 * (Own)-x] = 0;", &["b -5 0 0 1"]),
        ("b[6 * (offset_t)-x] = 0;", &["b -6 0 0 1"]),
        ("b[sizeof(Index) * x] = 0;", &["b 4 0 0 1"]),
        ("int half = 7; b[(half) * x] = 0;", &["b 7 0 0 1"]),
        ("int step_t = 9; b[(step_t) * x] = 0;", &["b 9 0 0 1"]),
        ("b[(uint) * x] = 0;", &["b n 0 0 1"]),
    ] {
        assert_eq!(accesses(&source(body)), expected, "{body}");
    }
    // The lines and macros after a cast are still told apart.
    let tiled = Source::new(
        "#ifndef SIDE
         #define SIDE 64
         #endif
         __device__ float first(float *a) { return (half)*a + (half)-1 + (half)-2 + (half)-3 + (half)-4; }
         __global__ void k(float *a) { a[blockIdx.x * SIDE + threadIdx.x]
             = 0; }",
    );
    assert_eq!(tiled.kernel("k").unwrap().accesses().unwrap().numbers("line").unwrap(), [5.0]);
    assert_has(cell(&tiled, "k", 1024, "flags"), "-DSIDE=");
}

#[test]
fn calls_templates_and_types_are_seen_through() {
    let source = Source::new(
        "struct Point { double x, y; };
         typedef Point Vertex;
         template <int Pitch> __device__ __forceinline__ int at(int row, int column) { return row * Pitch + column; }
         namespace mesh { __device__ void clear(float4 *cell) { *cell = make_float4(0, 0, 0, 0); } }
         template <typename T, int Pitch = 8>
         __global__ void k(T *a, float *b, Vertex *c, float d[][20]) {
             int x = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
             a[at<Pitch>(x, 0)] = d[x][1];
             mesh::clear(reinterpret_cast<float4 *>(b) + x);
             c[x] = c[0];
         }
         void host() { hipLaunchKernelGGL(HIP_KERNEL_NAME(k<double, 5>), dim3(4), dim3(64), 0, 0, a, b, c, d); }",
    );
    assert_eq!(accesses(&source), ["d 20 0 1 0", "a 5 0 0 1", "b 1 0 0 1", "c 0 0 1 0", "c 1 0 0 1"]);
    let kernel = source.kernel("k").unwrap();
    assert_eq!(kernel.name(), "k<double, 5>");
    assert_eq!(kernel.accesses().unwrap().numbers("bytes").unwrap(), [4.0, 8.0, 16.0, 16.0, 16.0]);
}

#[test]
fn loops_multiply_and_a_compiler_hoists() {
    let nest = "for (int i = 0; i < n; i += 2) for (int j = 10; j > 0; --j) b[x] += a[i * n + j];";
    assert_eq!(accesses(&with_body(nest)), ["a 0 0 5*n 0", "b 1 0 0.5*n 5*n"]);
    let walked = "const float *p = a + x; int left = n; float sum = 0; while (left--) { sum += *p; p += n; } b[x] = sum;";
    assert_eq!(accesses(&with_body(walked)), ["a 1 0 n 0", "b 1 0 0 1"]);
    let restricted = "__global__ void k(const float *__restrict__ a, float *__restrict__ b, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) for (int j = 0; j < n; j++) b[i] += a[j]; }";
    assert_eq!(accesses(&Source::new(restricted)), ["a 0 0 n^2*bx^-1 0", "b 1 0 n*bx^-1 n*bx^-1"]);
    assert_eq!(accesses(&Source::new(restricted).argument("n", 8))[0], "a 0 0 64*bx^-1 0");
}

#[test]
fn what_is_not_known_is_said_and_is_not_zero() {
    let gather = with_body("b[x] = a[(int)a[x]]; while (b[x] > 1) b[x] /= 2;");
    assert_eq!(accesses(&gather)[1], "a unknown 0 1 0");
    let notes = gather.kernel("k").unwrap().notes().join("\n");
    assert_has(&notes, "the stride of a on line 3 is not regular");
    assert_has(&notes, "the trip count of the loop on line 3 is not known");
}

#[test]
fn shared_memory_barriers_and_atomics_are_counted() {
    let source = with_body(
        "__shared__ double s[64][2];
         for (int i = 0; i < n; i++) { s[threadIdx.x][0] = a[x]; __syncthreads(); atomicAdd(b + i, s[threadIdx.x][0]); }",
    );
    let features = source.kernel("k").unwrap().features().unwrap();
    assert_eq!(features.strings("memory").unwrap(), ["global", "shared", "shared", "global"]);
    assert_eq!(features.numbers("atomic").unwrap(), [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(["shared_bytes", "barriers"].map(|it| features.strings(it).unwrap().remove(0)), ["1024", "n"]);
}

#[test]
fn the_studys_counts_follow_its_definitions() {
    let counts = with_body("if (x < n) for (int i = 0; i < n; i++) b[x] += a[x * n + i];")
        .kernel("k")
        .unwrap()
        .counts()
        .unwrap();
    let names = [
        "dimensionality",
        "global_reads",
        "global_writes",
        "arithmetic_ops",
        "control_flow_ops",
        "loop_ops",
        "estimated_flops",
        "estimated_memory_bytes",
    ];
    // Five stars, two of them in pointer types, and three plus signs.
    assert_eq!(names.map(|name| counts.numbers(name).unwrap()[0]), [2.0, 1.0, 1.0, 5.0, 1.0, 1.0, 18.0, 8.0]);
}
