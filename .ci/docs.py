"""Run the examples in Markdown pages, in the current folder: `python docs.py PAGE ...`.

Every `discover` command in a fenced block runs, unless it needs a cluster, a GPU or a file of the
reader's, or its comment says that it takes minutes. Hydra then checks its keys. The `python` blocks
run too, as one script per page, unless the line before a block is `<!-- sketch -->`.
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BLOCK = re.compile(r"^(<!-- sketch -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DATA_FILE = re.compile(r"[^\s=,\[\]'\"]+\.(?:csv|tsv|npz|mat|nc|h5)\b")
OUT_OF_REACH = re.compile(r"submitit_slurm|device=cuda|#.*\b(minutes|min|hours?)\b")


def commands(block: str) -> Iterator[str]:
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\$ )?(?:\.venv/bin/)?(discover\b.*)", line):
            yield found[1]


def run_command(line: str) -> None:
    words = shlex.split(line, comments=True)
    absent = not all(Path(name).exists() for name in DATA_FILE.findall(" ".join(words)))
    if absent or OUT_OF_REACH.search(line):
        if "-m" in words:  # one job of the sweep
            words = [word if "[" in word else word.split(",")[0] for word in words if word != "-m"]
        words += ["--cfg", "job"]
    print("$", shlex.join(words), flush=True)
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def run_page(page: Path) -> None:
    print(f"# {page.name}", flush=True)
    namespace: dict[str, object] = {}
    for sketch, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not sketch:
            exec(compile(block, page.name, "exec"), namespace)
        elif not sketch:
            for line in commands(block):
                run_command(line)


if __name__ == "__main__":
    for name in dict.fromkeys(sys.argv[1:]):
        run_page(Path(name))
