"""`wenmai check` on 1,000 Markdown files, beside the library's batch throughput on the same prose.

python benchmarks/check_speed.py FOLDER_THAT_HOLDS_CORPUS [--files 1000] [--characters 1000] [--rounds 3]

The command's time is all of it: starting Python, loading the model, finding, parsing and reporting.
The library's is one call of `predict` on a model that is loaded and warm.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median

import wenmai
from wenmai.documents import read_document
from wenmai.text.files import read_lines

FORMS = (
    "## {head}\n\n{tail}",
    "**{head}**{tail}",
    "- {head}\n  {tail}",
    "[{head}](https://example.com/page){tail}",
    "{head}{tail}\n\n```sh\nmake install  # 安装\n```",
    "> {head} `option` {tail}",
    "| 项目 | 说明 |\n|---|---|\n| {head} | {tail} |",
    "{head}{tail}",
)


def markdown(paragraphs: Iterator[str], characters: int) -> str:
    blocks, forms = ["---\ndraft: false\n---"], cycle(FORMS)
    while characters > 0:
        paragraph = next(paragraphs)
        head, comma, tail = paragraph.partition("，")
        blocks.append(next(forms).format(head=head + comma, tail=tail))
        characters -= len(paragraph)
    return "\n\n".join(blocks) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--characters", type=int, default=1000, help="of prose in each file, at least")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    paragraphs = read_lines(options.shared / "corpus/tech.lctt.txt")
    model = wenmai.load("corrector")
    with tempfile.TemporaryDirectory() as folder:
        texts = []
        for number in range(options.files):
            file = Path(folder, f"{number // 50}", f"{number}.md")
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(markdown(paragraphs, options.characters).encode())
            texts += [passage.text for passage in read_document(file.read_bytes(), file.name).passages]
        model.predict(texts[:100])
        command = [Path(sys.executable).with_name("wenmai"), "check", "--format", "json"]
        seconds: dict[str, list[float]] = {"library": [], "wenmai check": []}
        for _ in range(options.rounds):
            start = time.perf_counter()
            edits = sum(len(result.edits) for result in model.predict(texts))
            middle = time.perf_counter()
            report = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
            seconds["wenmai check"].append(time.perf_counter() - middle)
            seconds["library"].append(middle - start)
            if report["files"] != options.files:
                sys.exit(f"The command checked only {report['files']} files: {report['errors'][:1]}")
    characters = sum(map(len, texts))
    print(f"{options.files:,} files, {characters:,} characters of prose, median of {options.rounds} rounds")
    for (name, times), typos in zip(seconds.items(), (edits, len(report["typos"])), strict=True):
        print(f"{name:<13}{median(times):7.2f} s {characters / median(times):9,.0f} chars/s {typos:6,} typos")
    print(f"check reaches {median(seconds['library']) / median(seconds['wenmai check']):.0%} of the library")


if __name__ == "__main__":
    main()
