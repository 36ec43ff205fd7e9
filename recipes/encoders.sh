#!/usr/bin/env bash
# Rebuild encoder-small and encoder-tiny from bert-base-chinese, which it downloads.
#
#   recipes/encoders.sh DATA_FOLDER WORK_FOLDER [full|trial]
#
# DATA_FOLDER holds corpus/. `full` needs a GPU. `trial` takes the same steps on a CPU in minutes, with far too
# little training to be of use. Run it from an editable install.
set -euo pipefail
recipes=$(dirname "$0") data=$1 work=$2

case ${3:-full} in
  full) # 154 million tokens for the teacher, and 311 million for each student
    texts=("$data"/corpus/*.txt) teaching=5000 distilling=10000
    shared=(--batch-tokens 30720 --window 512 --patience 8) ;;
  trial)
    texts=("$data"/corpus/wiki.shards.txt) teaching=4 distilling=12
    shared=(--batch-tokens 256 --window 128 --dev-tokens 512 --evaluations 1 --warmup-steps 2) ;;
  *) echo "The scale is full or trial, not $3." >&2; exit 2 ;;
esac
shared+=(--typos 0.35 --shards "$work/shards" --resume)

[ -e "$work/base/tokenizer_config.json" ] ||
  python "$recipes/encoder_tokens.py" google-bert/bert-base-chinese "$work/base" "${texts[@]}"

wenmai pretrain "${texts[@]}" --objective mlm --base "$work/base" --out "$work/teacher" \
  --steps $teaching --learning-rate 1.5e-4 "${shared[@]}"

student() {
  wenmai distill "$work/teacher" "${texts[@]}" --out "$work/models/$1" --layers "$2" --width "$3" --pieces 10112 \
    --steps $distilling "${shared[@]}"
  wenmai export "$work/models/$1" --out "$work/$1"
}
student encoder-small 12 384
student encoder-tiny 4 256

echo "If they beat the bundled encoders on every task's dev set, bundle each: python $recipes/bundle.py $work/NAME NAME"
