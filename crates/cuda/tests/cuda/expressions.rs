//! Random integer expressions, spelled as macros leave them, against their values.

use super::Random;
use warpbook_cuda::Source;

/// Each kind of operand, with its value.
const OPERANDS: [(&str, i64); 12] = [
    ("p", 3),
    ("q", 5),
    ("own", 4),
    ("N", 7),
    ("limits::N", 2),
    ("K", 6),
    ("at.x", 3),
    ("shape.rows", 9),
    ("twice(q)", 10),
    ("min(p, q)", 3),
    ("1", 1),
    ("2", 2),
];
/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Random {
    /// Text that binds at least as tightly as `level`, and its value. `None` if C leaves that undefined.
    fn expression(&mut self, depth: usize, level: usize) -> Option<(String, i64)> {
        let (text, value, own) = match self.below(8) {
            choice if depth == 0 || choice == 0 => {
                let (text, value) = OPERANDS[self.below(OPERANDS.len())];
                (text.into(), value, LEVELS.len())
            }
            1 => {
                let (text, value) = self.expression(depth - 1, LEVELS.len())?;
                (format!("- {text}"), -value, LEVELS.len())
            }
            _ => {
                let own = [0, 1, 2, 3, 4, 4, 4, 5, 6, 6, 7, 7][self.below(12)];
                let operator = LEVELS[own][self.below(LEVELS[own].len())];
                let ((left, a), (right, b)) =
                    (self.expression(depth - 1, own)?, self.expression(depth - 1, own + 1)?);
                (format!("{left} {operator} {right}"), apply(operator, a, b)?, own)
            }
        };
        Some((if own < level || self.below(3) == 0 { format!("({text})") } else { text }, value))
    }
}

fn apply(operator: &str, a: i64, b: i64) -> Option<i64> {
    Some(match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "<<" | ">>" if a < 0 || !(0..5).contains(&b) => return None,
        "<<" => a << b,
        ">>" => a >> b,
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    })
}

#[test]
fn no_spelling_of_an_expression_changes_its_value() {
    let mut random = Random(1);
    let drawn = std::iter::repeat_with(|| random.expression(4, 0)).flatten();
    let cases = Vec::from_iter(drawn.filter(|it| it.1.abs() < 1000).take(3000));
    let mut wrong = Vec::new();
    for cases in cases.chunks(100) {
        let kernel = |(at, (text, _)): (usize, &(String, _))| {
            format!(
                "template <int K = 6> __global__ void k{at}(float *b, int p, int q, Shape shape) {{
                     int own = 4;
                     int2 at = make_int2(p, q);
                     b[(blockIdx.x * blockDim.x + threadIdx.x) * ({text})] = 0;
                 }}"
            )
        };
        let source = Source::new(&format!(
            "constexpr int N = 7;
             namespace limits {{ constexpr int N = 2; }}
             struct Shape {{ int rows; }};
             __device__ int twice(int value) {{ return 2 * value; }}
             {}",
            String::from_iter(cases.iter().enumerate().map(kernel))
        ));
        let kernels = source.argument("p", 3).argument("q", 5).argument("shape.rows", 9).kernels().unwrap();
        assert_eq!(kernels.len(), cases.len());
        for (kernel, (text, value)) in kernels.iter().zip(cases) {
            let found = kernel
                .accesses()
                .map_or_else(|it| it.to_string(), |it| it.strings("stride_x").unwrap().concat());
            wrong.extend((found != value.to_string()).then(|| format!("{text} is {value}, not {found}")));
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} of {}: {:#?}", wrong.len(), cases.len(), &wrong[..wrong.len().min(25)]);
}
