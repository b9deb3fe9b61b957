"""Jupyter's own checks of a kernel. Needs `warpbook-kernel install` first."""

from typing import ClassVar

import jupyter_kernel_test

TABLE = 'warpbook::Table::from_csv("x,y\\n1,2")?'


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = "warpbook"
    language_name = "rust"
    file_extension = ".rs"

    code_hello_world = 'println!("hello, world");'
    code_stderr = 'eprintln!("oops");'
    code_generate_error = 'panic!("oops");'
    code_inspect_sample = "warpbook::Table::read"
    completion_samples: ClassVar = [{"text": "warpbook::Table::from_c"}]
    complete_code_samples: ClassVar = ["1", "let x = 1;", "fn f() {}", ":vars"]
    incomplete_code_samples: ClassVar = ["fn f() {", 'let s = "open', "let x ="]
    invalid_code_samples: ClassVar = ["f(]", "let = 3;"]
    code_execute_result: ClassVar = [{"code": "6 * 7", "result": "42"}]
    code_display_data: ClassVar = [
        {"code": f"{TABLE}.show();", "mime": "text/html"},
        {"code": f'{TABLE}.scatter("x", "y").show();', "mime": "image/svg+xml"},
    ]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # The suite's time limits do not allow for the warm-up.
        cls.kc.execute_interactive("();", timeout=600)
