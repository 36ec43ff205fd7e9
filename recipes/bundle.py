"""Put a model folder into the package, without its report or its float weights: the graph holds them.

python recipes/bundle.py FOLDER NAME
"""

import shutil
import sys
from pathlib import Path

from wenmai.runtime.folder import BUNDLED, open_folder, write_folder

CARD = "README.md"


def bundle(source: Path, name: str) -> None:
    folder, place = open_folder(source), BUNDLED / name
    kept = [file for file in folder.manifest.sha256 if file != folder.manifest.weights]
    manifest = folder.manifest.model_copy(update={"weights": None, "sha256": dict.fromkeys(kept, "")})
    files = {file: folder.read(file) for file in kept}
    if (place / CARD).exists():
        files[CARD] = (place / CARD).read_bytes()
    if previous := write_folder(place, manifest, files):
        shutil.rmtree(previous)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), sys.argv[2])
