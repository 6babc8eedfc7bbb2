"""What a result was measured on."""

import contextlib
import platform
import re
import subprocess
from pathlib import Path

from .._info import info
from .results import Machine


def this_machine() -> Machine:
    build, system = info(), f"{platform.system()} {platform.machine()}"
    return Machine(cpu_model(), system, build["n_threads"], build["version"], build["compiler"])


def cpu_model() -> str:
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if platform.system() == "Darwin":
            return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
        listing = Path("/proc/cpuinfo").read_text(errors="replace")
        fields = dict(re.findall(r"^(.+?)[ \t]*: (.+)$", listing, re.MULTILINE))
        if "model name" in fields:  # a virtual machine's may be only a brand
            numbers = ", ".join(
                f"{name} {fields[name]}" for name in ("cpu family", "model") if name in fields
            )
            return " ".join(fields["model name"].split()) + (f" ({numbers})" if numbers else "")
        if "CPU part" in fields:  # Arm's have only numbers
            return f"Arm implementer {fields.get('CPU implementer')}, part {fields['CPU part']}"
    return platform.processor() or platform.machine()
