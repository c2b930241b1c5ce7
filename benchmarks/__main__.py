"""Run benchmarks and put their figures in docs/benchmarks.md.

    python -m benchmarks                # every topic
    python -m benchmarks grids_speed    # one topic; the rest of the page stays as it is
    python -m benchmarks '*_speed'

A topic is a module here whose `sections()` yields Markdown.
"""

import argparse
import fcntl
import fnmatch
import importlib
import os
import platform
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "benchmarks.md"
INTRODUCTION = """\
# Benchmarks

`make bench` measures every figure on this page, and `make bench TOPICS=name` one part of it.
Each part ends with its command and hardware.
"""


def topics() -> list[str]:
    sources = sorted(FOLDER.glob("*.py"))
    return [path.stem for path in sources if re.search(r"^def sections\(", path.read_text(), re.M)]


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    threads = os.environ.get("OMP_NUM_THREADS")
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"
        f"{f' with OMP_NUM_THREADS={threads}' if threads else ''}, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def measure(topic: str) -> str:
    sections = []
    for section in importlib.import_module(f"benchmarks.{topic}").sections():
        print(section, end="\n\n", flush=True)
        sections.append(section.strip())
    sections.append(f"*`python -m benchmarks {topic}`, {date.today()}, on {hardware()}.*")
    return "\n\n".join(sections)


def publish(topic: str, text: str, page: Path = PAGE) -> None:
    """Replace one topic's part of the page, under a lock so that runs may overlap."""
    page.parent.mkdir(exist_ok=True)
    with page.open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        _, *pieces = re.split(r"^<!-- (\w+) -->\n", file.read(), flags=re.M)
        parts = dict(zip(pieces[::2], pieces[1::2], strict=True)) | {topic: text}
        file.truncate(0)
        file.write(INTRODUCTION)
        file.writelines(f"\n<!-- {name} -->\n{parts[name].strip()}\n" for name in sorted(parts))


def main() -> int:
    known = topics()
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("patterns", nargs="*", default=["*"], help=", ".join(known))
    patterns = parser.parse_args().patterns
    chosen = [topic for topic in known if any(fnmatch.fnmatch(topic, p) for p in patterns)]
    if not chosen:
        parser.error(f"no such topic. Choose from: {', '.join(known)}")
    if len(chosen) == 1:
        publish(chosen[0], measure(chosen[0]))
        return 0
    # A process each, so that no topic inherits another's imports, caches or failure.
    statuses = [subprocess.call([sys.executable, "-m", "benchmarks", topic]) for topic in chosen]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
