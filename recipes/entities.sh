#!/usr/bin/env bash
# Rebuild the bundled `entities` model, in about 25 minutes of one core.
#
#   recipes/entities.sh DATA_FOLDER WORK_FOLDER
#
# DATA_FOLDER holds data/. Run it from an editable install.
set -euo pipefail
recipes=$(dirname "$0") news=$1/data/tag/peoples_daily work=$2

wenmai train tag "$news/substitute.train" --dev "$news/example.dev" --epochs 2.3 --evaluations 3 \
  --out "$work/entities" --resume
python "$recipes/bundle.py" "$work/entities" entities
