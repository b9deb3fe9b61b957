//! Which code a name stands for, and code that runs with no call in sight.

use super::{advise, assert_has, cell, storing};
use warpbook_cuda::Source;

#[test]
fn implicit_code_is_trusted_only_if_it_calculates() {
    let with = |members: &str, outside: &str| {
        storing(&format!("struct S {{ int v, own[2], *p; {members} }}; {outside}"), "S s;", "s.v")
    };
    for (members, outside, effect) in [
        ("__device__ S();", "__device__ S::S() { v = blockIdx.y; }", "blockIdx.y"),
        (
            "__device__ S() { v = lane(); }",
            "__device__ int lane() { return threadIdx.x % 32; }",
            "threadIdx.x",
        ),
        ("__device__ S() { v = elsewhere(); }", "", "elsewhere()"),
        ("__device__ ~S() { p[v] = 1; }", "", "p[v] = 1"),
        ("__device__ ~S() { __syncthreads(); }", "", "__syncthreads()"),
        ("__device__ S() { count++; }", "__device__ int count;", "count++"),
        ("__device__ S() { memcpy(p, &v, 4); }", "", "memcpy(p, &v, 4)"),
        ("__device__ operator int() { return __shfl_sync(~0, v, 0); }", "", "__shfl_sync(~0, v, 0)"),
        (
            "template <class T> __device__ T &operator[](T k) { __shared__ T t[9]; return t[k]; }",
            "",
            "__shared__ T t[9];",
        ),
        ("__device__ S(int &out) { out = 1; }", "", "out = 1"),
        ("__device__ void operator<<(int more) { v += more; }", "", "v += more"),
        ("int &other;", "", "int &other;"),
        ("friend __device__ S operator-(S a) { a.v = gridDim.x; return a; }", "", "gridDim.x"),
    ] {
        let reason = cell(&with(members, outside), "k", 64, "reason");
        assert_has(reason, &format!("line 1 has `{effect}`, which a constructor or operator runs"));
    }
    for (members, outside) in [
        ("__device__ S() : v(max(1, 2)) { own[0] = this->v; memcpy(&own, &v, sizeof v); }", ""),
        ("__device__ S &operator+=(S b) { own[1] += b.p[0]; return *this; }", ""),
        ("S() { p[0] = rand(); }", ""),
        ("__device__ int unused() { return threadIdx.x; }", ""),
        ("", "struct Other { int v = threadIdx.x; };"),
    ] {
        assert_eq!(cell(&with(members, outside), "k", 64, "status"), "advised", "{members}{outside}");
    }
}

#[test]
fn a_type_is_followed_through_aliases_members_globals_and_template_arguments() {
    let tied = "struct S { int v; __device__ operator int() const { return threadIdx.x; } };";
    for (before, setup, value) in [
        ("using Alias = S;", "Alias s;", "s"),
        ("typedef struct { S inner; } Outer;", "Outer o;", "o.inner"),
        ("__device__ S table[4];", "", "table[1]"),
        ("__device__ S make() { return {}; }", "", "make()"),
    ] {
        assert_has(
            cell(&storing(&[tied, before].concat(), setup, value), "k", 64, "reason"),
            "operator runs",
        );
    }
    let template =
        "template <class T> __global__ void k(int *b) { b[blockIdx.x * blockDim.x + threadIdx.x] = T(); }";
    let launched =
        |of: &str| Source::new(&format!("{tied} {template} void run() {{ k<{of}><<<4, 64>>>(0); }}"));
    assert_has(cell(&launched("S"), "k", 64, "reason"), "operator runs");
    assert_eq!(cell(&launched("int"), "k", 64, "status"), "advised");
}

#[test]
fn a_call_reaches_the_function_in_its_scope() {
    let before = "namespace tied { __device__ int f() { return threadIdx.x; } __device__ int g() { return f(); } }
                  namespace outer::free { __device__ int f() { return 1; } __device__ int g() { return f(); } }
                  __device__ int f() { return 2; }
                  typedef struct { int v; } Nameless;
                  struct Class { static __device__ int f() { return threadIdx.x; } };";
    let status = |setup, value| cell(&storing(before, setup, value), "k", 64, "status");
    assert_eq!(
        ["f()", "::f()", "outer::free::f()", "outer::free::g()"].map(|it| status("", it)),
        ["advised"; 4]
    );
    assert_eq!(["tied::f()", "tied::g()"].map(|it| status("", it)), ["no advice"; 2]);
    assert_eq!(status("using namespace tied;", "g()"), "no advice");
    assert_has(cell(&storing(before, "", "Class::f()"), "k", 64, "reason"), "calls the method `Class::f`");
}

#[test]
fn overloads_must_use_their_block_alike() {
    let reason = |before| cell(&storing(before, "", "f(i)"), "k", 64, "reason");
    assert_has(
        reason("__device__ int f(float) { return 0; }\n__device__ int f(int) { return threadIdx.x; }"),
        "could call the f on line 1 or that on line 2",
    );
    let by_argument = "__device__ int f(float) { return 0; }
                       namespace a { struct S { int v; }; __device__ int f(S) { return threadIdx.x; } }";
    assert_has(reason(by_argument), "could call the f on line 1 or that on line 2");
    let handing_on = "__device__ int f(long v) { return f((int)v); } __device__ int f(int v) { return v; }";
    assert_eq!(cell(&storing(handing_on, "", "f(i)"), "k", 64, "status"), "advised");
    assert_has(reason("int f(int v) { return v; }"), "define it as a __device__ function");
    let changing = "__device__ void clamp(int &v, int most) { if (v > most) v = most; }";
    assert_eq!(
        cell(&storing(changing, "int v = i; clamp(v, blockDim.x);", "v"), "k", 64, "status"),
        "no advice"
    );
}

#[test]
fn the_line_to_edit_is_in_the_kernels_own_namespace() {
    let source = Source::new(
        "namespace one { constexpr int SIDE = 64;
             __global__ void k(int *b, int n) { int i = blockIdx.x * SIDE + threadIdx.x; if (i < n) b[i] = 0; }
             void run(int *b, int n) { k<<<(n + SIDE - 1) / SIDE, SIDE>>>(b, n); } }
         namespace two { constexpr int SIDE = 128; }",
    );
    let advice = advise(&source, "k", 4096);
    assert_has(&advice, &format!("Set SIDE to {} on line 1", advice.block().unwrap()[0]));
    assert_eq!(cell(&source, "k", 4096, "default"), "64");
}

#[test]
fn intrinsics_are_known_for_what_they_do() {
    for pure in ["__longlong_as_double(i)", "__vabs4(i)", "hexp(i)", "j0f(i)", "__dsqrt_rn(i)", "UINT64_C(3)"]
    {
        assert_eq!(cell(&storing("", "", pure), "k", 64, "status"), "advised", "{pure}");
    }
    for through_pointer in ["tex1Dfetch(&v, texture, threadIdx.x)", "remquof(threadIdx.x, 2, &v)"] {
        let source = storing("", &format!("int v = 0; {through_pointer};"), "v");
        assert_has(cell(&source, "k", 64, "reason"), "depends on a thread's place within its block");
    }
    assert_has(cell(&storing("", "", "make_index()"), "k", 64, "reason"), "whose code is not at hand");
    for check in ["assert(threadIdx.x < 64);", "if (threadIdx.x > 63) __trap();"] {
        assert_has(
            cell(&storing("", check, "1"), "k", 64, "reason"),
            "checks something that depends on the block",
        );
    }
    assert_has(
        cell(&storing("", "__builtin_assume(blockDim.x == 64);", "1"), "k", 64, "reason"),
        "some sizes of block",
    );
    assert_eq!(cell(&storing("", "assert(i >= 0); if (n < 0) __trap();", "1"), "k", 64, "status"), "advised");
    let vote = storing("", "int v = __syncthreads_or(i == 3);", "v");
    assert_has(cell(&vote, "k", 64, "reason"), "takes a vote of the whole block");
}

#[test]
fn a_wrapper_of_shared_memory_is_not_the_threads_own() {
    let wrapper = "struct Pool { __device__ operator int *() { extern __shared__ int all[]; return all; } };";
    let source = storing(wrapper, "Pool pool; pool[threadIdx.x] = i; __syncthreads();", "pool[0]");
    assert_eq!(source.kernel("k").unwrap().accesses().unwrap().strings("memory").unwrap()[0], "shared");
    assert_eq!(cell(&source, "k", 64, "status"), "no advice");
}

#[test]
fn an_enumerator_counts_on_from_the_one_before_in_a_launch_and_in_a_trial() {
    let with = |body: &str| {
        Source::new(&format!(
            "enum Field {{ X, Y, FIELDS }};
             enum {{ LOW = 62, MIDDLE, BLOCK }};
             __global__ void k(int *a, int n) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) {body}; }}
             int main() {{ k<<<4, BLOCK>>>(a, n); }}"
        ))
    };
    assert_eq!(advise(&with("a[i] = threadIdx.x"), "k", 256).block(), Some([64, 1, 1]));
    assert_eq!(cell(&with("a[FIELDS * i + X] = a[FIELDS * i + Y]"), "k", 256, "status"), "advised");
    assert_has(cell(&with("a[FIELDS * i + X] = a[FIELDS * i + Y + 1]"), "k", 256, "reason"), "raced");
}

#[test]
fn a_structures_constant_decides_a_branch_only_if_it_is_surely_the_one_meant() {
    let status = |before: &str, flag: &str| {
        cell(&storing(before, "", &format!("{flag} ? threadIdx.x : 1")), "k", 64, "status")
    };
    for member in ["enum { LOCAL = VALUE };", "static constexpr int LOCAL = VALUE;"] {
        let [off, on] = ["0", "1"].map(|it| member.replace("VALUE", it));
        let plain = format!("struct Plain {{ {off} }};");
        assert_eq!(status(&plain, "Plain::LOCAL"), "advised");
        assert_eq!(status(&plain, "Elsewhere::LOCAL"), "no advice");
        let special =
            format!("template <class T> struct Of {{ {on} }}; template <> struct Of<char> {{ {off} }};");
        assert_eq!(status(&special, "Of<int>::LOCAL"), "no advice");
    }
}
