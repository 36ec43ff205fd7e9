#!/usr/bin/env bash
# Rebuild the bundled models from the two encoder checkpoints, in about an hour on 2 cores.
#
#   recipes/corrector.sh DATA_FOLDER WORK_FOLDER
#
# DATA_FOLDER holds data/, corpus/, and models/ with the checkpoints. Run it from an editable install.
set -euo pipefail
recipes=$(dirname "$0") data=$1 work=$2

for encoder in encoder-small encoder-tiny; do
  wenmai export "$data/models/$encoder" --out "$work/$encoder"
  python "$recipes/bundle.py" "$work/$encoder" "$encoder"
done

python "$recipes/corrector_data.py" "$data" "$work"
python "$recipes/phrases.py" "$work/corpus.txt"

# The real pairs are few, so they are given three times.
wenmai train correct "$work"/{clean.txt,wang.tsv,homophones.tsv} "$work"/{native,native,native,learners,learners,learners}.tsv \
  --dev "$work/dev.tsv" --base "$data/models/encoder-small" --out "$work/corrector" --resume \
  --minutes 46 --epochs 1 --learning-rate 8e-5 --batch-tokens 2048 --mask 0.04 --simulate 0.1 --patience 8 --retain 0.35

python "$recipes/evidence.py" "$work/corrector" "$work"
python "$recipes/threshold.py" "$work/corrector" "$work"
python "$recipes/screen.py" "$work/corrector" "$work"
python "$recipes/threshold.py" "$work/corrector" "$work"
python "$recipes/bundle.py" "$work/corrector" corrector
