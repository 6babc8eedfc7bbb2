"""Numbers, tables and text as C source."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_LONGEST_STRING = 4095  # that C99 promises


def number(value: Any, is_single: bool = False) -> str:
    """The shortest text that gives the same bits. Compilers warn of what underflows float32."""
    if not is_single:
        return repr(float(value))
    return f"{np.float32(value if abs(value) > 1e-37 else 0)!s}f"


def table(kind: str, name: str, values: ArrayLike, is_single: bool = False) -> str:
    array = np.asarray(values)
    shape = "".join(f"[{size}]" for size in array.shape)
    return f"static const {kind} {name}{shape} = {_braced(array, is_single, '')};\n"


def _braced(array: Any, is_single: bool, indent: str) -> str:
    if array.ndim > 1:
        items = f",\n{indent}  ".join(_braced(part, is_single, indent + "  ") for part in array)
        return f"{{\n{indent}  {items}}}"
    text = ", ".join(str(value) if array.dtype.kind == "i" else number(value, is_single) for value in array)
    return "{" + f"\n{indent} ".join(textwrap.wrap(text, 100 - len(indent), break_on_hyphens=False)) + "}"


def strings(name: str, texts: Iterable[object]) -> str:
    """Users' text stands only in literals, in UTF-8. The array ends with a null pointer."""
    items = "".join(f"  {_literal(str(text))},\n" for text in texts)
    return f"const char *const {name}[] = {{\n{items}  0}};\n"


def _literal(text: str) -> str:
    """A question mark could begin a trigraph. Escapes are octal, since a hexadecimal one has no end."""
    data = text.encode(errors="replace")
    if len(data) > _LONGEST_STRING:
        return "(const char[]){" + "".join(f"'\\{byte:03o}', " for byte in data) + "0}"
    return (
        '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'
    )


def lines(*parts: object, indent: int = 0) -> str:
    """The parts that are text, dedented, one below another. A part may be `condition and text`."""
    texts = [textwrap.dedent(part).strip("\n").rstrip() for part in parts if isinstance(part, str) and part]
    return textwrap.indent("\n".join(texts), "  " * indent)


def function(comment: str, signature: str, *body: object) -> str:
    return f"/* {comment} */\n{signature} {{\n{lines(*body, indent=1)}\n}}\n"


def block(heading: str, *body: object) -> str:
    return f"{heading} {{\n{lines(*body, indent=1)}\n}}"
