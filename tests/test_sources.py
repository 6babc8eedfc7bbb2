"""Faults in the C++ source that neither compiler nor linker reports."""

import re
from collections import Counter
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"


def test_no_two_types_in_a_namespace_share_a_name():
    """The linker would keep one copy of their constructors and destructors, and run it on both."""
    names = Counter()
    for path in [*CPP.glob("src/**/*.?pp"), *CPP.glob("bindings/*.?pp")]:
        text = re.sub(r"(?ms)^namespace \{$.*?^\}  // namespace$", "", path.read_text(encoding="utf-8"))
        namespace = "::".join(re.findall(r"(?m)^namespace ([\w:]+) \{", text)[:1])
        types = re.findall(r"(?m)^(?:struct|class|enum class|enum) (\w+) [^;\n]*\{", text)
        names.update(f"{namespace}::{name}" for name in types)
    assert names["rbfnet::Executor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
