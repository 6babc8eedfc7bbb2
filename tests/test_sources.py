"""Faults in the C++ source that neither compiler nor linker reports."""

import re
from collections import Counter
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"


def test_no_two_types_share_a_name():
    """The linker would keep one copy of their constructors and destructors, and run it on both."""
    names = Counter()
    for path in [*CPP.glob("src/**/*.?pp"), *CPP.glob("bindings/*.?pp")]:
        text = re.sub(r"(?ms)^namespace \{$.*?^\}  // namespace$", "", path.read_text(encoding="utf-8"))
        names.update(re.findall(r"(?m)^(?:struct|class|enum class|enum) (\w+) [^;\n]*\{", text))
    assert names["Executor"] == 1
    assert [name for name, count in names.items() if count > 1] == []
