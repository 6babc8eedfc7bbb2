"""Draws the manual's pictures again, by running the examples of each page that saves one."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

for page in sorted((Path(__file__).parents[1] / "docs").resolve().rglob("*.md")):
    text = page.read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    if names := [name for name in re.findall(r'savefig\("([\w.-]+)"', code) if f"]({name})" in text]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            exec(code, {})
            for name in names:
                print(shutil.copyfile(name, page.parent / name))
