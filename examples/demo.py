"""Snapshot a graph, spoil it, see what changed, and put it back.

Run `make demo`, or `python examples/demo.py`. It works in a fresh `.demo` folder below the
working folder, and leaves that for you to explore.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).with_name("computing.graphml")
FOLDER = Path(".demo")
GRAPH = FOLDER / "graph.graphml"

# What a careless import might do: a wrong year, a lost relationship, and a duplicate person.
BAD_EDITS = {
    ">1815<": ">1851<",
    '<edge source="ada" target="babbage"><data key="link">WORKED_WITH</data></edge>': (
        '<node id="ada2"><data key="name">A. Lovelace</data><data key="type">Person</data></node>'
    ),
}


def stillframe(*arguments):
    print(f"$ stillframe {shlex.join(arguments)}", flush=True)
    # The demo must never land in a repository of yours, above this folder or in the environment.
    environment = os.environ | {"STILLFRAME_REPO": ".stillframe"}
    command = [sys.executable, "-m", "stillframe", *arguments]
    subprocess.run(command, cwd=FOLDER, env=environment, check=True)


def spoil_graph():
    text = GRAPH.read_text(encoding="utf-8")
    for good, bad in BAD_EDITS.items():
        text = text.replace(good, bad)
    GRAPH.write_text(text, encoding="utf-8")


def main():
    if GRAPH.exists():
        shutil.rmtree(FOLDER)
    FOLDER.mkdir(exist_ok=True)
    shutil.copy(EXAMPLE, GRAPH)

    print("1. Take a snapshot.\n")
    stillframe("snap", GRAPH.name, "--name", "before-import")

    print("\n2. A bad import edits the file.\n")
    spoil_graph()
    stillframe("snap", "--name", "after-import")

    print("\n3. See what it did.\n")
    stillframe("diff", "before-import", "after-import")

    print("\n4. Put the graph back.\n")
    stillframe("restore", "before-import", "--yes")

    if GRAPH.read_bytes() != EXAMPLE.read_bytes():
        sys.exit(f"{GRAPH} differs from the original.")
    print(f"\n{GRAPH} is byte for byte what it was.")

    program = shutil.which("stillframe", path=Path(sys.executable).parent) or "stillframe"
    print(f"Next, try: cd {FOLDER} && {shlex.quote(program)} history ada")


if __name__ == "__main__":
    main()
