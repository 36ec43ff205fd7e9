#!/usr/bin/env bash
# Rebuild the bundled similarity model, in about half an hour on one core. It downloads the teacher.
#
#   recipes/similarity.sh DATA_FOLDER WORK_FOLDER
#
# DATA_FOLDER holds data/, corpus/, and models/ with the checkpoints. Run it from an editable install.
set -euo pipefail
recipes=$(dirname "$0") data=$1 work=$2
shared=(--teacher sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --evaluations 1 --resume)

python "$recipes/similarity_data.py" "$data" "$work"

wenmai train match "$work/sentences.jsonl" --dev "$work/dev.jsonl" "${shared[@]}" \
  --base "$data/models/encoder-small" --layers 6 --epochs 1 --learning-rate 3e-4 --out "$work/distilled"

# The smaller labelled sets are given more than once.
wenmai train match "$work"/{afqmc,stsb,stsb,bustm,bustm,bustm,triplets,abstracts,rehearsed}.jsonl \
  --dev "$work/stsb-dev.jsonl" "${shared[@]}" \
  --base "$work/distilled" --epochs 0.84 --learning-rate 1.2e-4 --final-rate 2e-5 --out "$work/tuned"

# CoSENT on AFQMC's noisy labels crowds its cosines above 0.9. In-batch negatives spread them again.
wenmai train match "$work"/{afqmc-matches,stsb,last-triplets,last-rehearsed}.jsonl \
  --dev "$work/dev.jsonl" "${shared[@]}" \
  --base "$work/tuned" --epochs 1 --learning-rate 7e-5 --out "$work/similarity"

python "$recipes/bundle.py" "$work/similarity" similarity
