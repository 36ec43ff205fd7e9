"""One model through the library, the command line and HTTP."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import wenmai
from wenmai.runtime.batching import chunks

COMMAND = [sys.executable, "-m", "wenmai"]
REQUEST_CHARACTERS = 100_000


@contextmanager
def running_server(model: str | Path) -> Iterator[tuple[int, int]]:
    """Its process and its port."""
    with subprocess.Popen(
        [*COMMAND, "serve", model, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            if not (banner := server.stderr.readline()).startswith("Serving"):
                raise SystemExit(banner)
            yield server.pid, int(banner.rpartition(":")[2])
        finally:
            server.terminate()
            if server.wait():
                raise SystemExit(f"{server.stderr.read()}The server exited with {server.returncode}.")


def characters(one: Any) -> int:
    return len(one) if isinstance(one, str) else sum(map(len, one))


@contextmanager
def interfaces(model: str | Path, work: Path) -> Iterator[dict[str, Any]]:
    """The command's time holds its start and its files, and a request's holds the client's JSON."""
    loaded = wenmai.load(model)
    names = ["text"] if loaded.input_type is str else ["first", "second"]

    def command(inputs: list[Any]) -> None:
        records = (dict(zip(names, [one] if isinstance(one, str) else one, strict=True)) for one in inputs)
        file = work / "inputs.jsonl"
        file.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
        columns = [f"--text={name}" for name in names]
        done = subprocess.run([*COMMAND, "predict", model, file, *columns], capture_output=True, check=True)
        assert done.stdout.count(b"\n") == len(inputs)

    def request(inputs: list[Any]) -> None:
        for part in chunks(inputs, characters, REQUEST_CHARACTERS):
            body = json.dumps({"inputs": part}, ensure_ascii=False).encode()
            connection = HTTPConnection("127.0.0.1", port)
            connection.request(
                "POST", f"/v1/models/{loaded.name}/predict", body, {"Content-Type": "application/json"}
            )
            assert len(json.load(connection.getresponse())["results"]) == len(part)
            connection.close()

    with running_server(model) as (_, port):
        yield {"library": loaded.predict, "command": command, "HTTP": request}
