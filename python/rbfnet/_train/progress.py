"""What `verbose=True` shows."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_BAR_WIDTH = 20


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A function of the share done and a line of news. On a terminal, each call redraws one line."""
    start, redraws, width_drawn = time.monotonic(), bool(sys.stdout and sys.stdout.isatty()), 0

    def show(share: float, news: str) -> None:
        nonlocal width_drawn
        minutes, seconds = divmod(time.monotonic() - start, 60)
        bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
        line = f"rbfnet: [{bar}] {int(100 * share):3}% {minutes:.0f}:{int(10 * seconds) / 10:04.1f}  {news}"
        if redraws:
            line = line.ljust(width_drawn)[: shutil.get_terminal_size().columns - 1]
            width_drawn = len(line)
            print(f"\r{line}", end="", flush=True)
        else:
            print(line, flush=True)

    try:
        yield show
    finally:
        if width_drawn:
            print(flush=True)
