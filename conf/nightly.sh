#!/usr/bin/env bash
# One night's work for cron, Airflow or any scheduler: nightly.sh 2026-03-01
# It is safe to run again, to skip, and to run on a night with no documents. docs/deployment.md lists its settings.
set -euo pipefail
day=${1:?the day whose documents to add}
model=${MODEL:-hdfs:///models/tickets}
input=${INPUT:-hdfs:///tickets}/day=$day
gate=${GATE:?labelled documents that you trust, and that no model is trained on}

run() {
  if [[ ${ENGINE:-spark} == local ]]; then
    nbspark "$@" --model "$model"
  else
    nbspark-submit --properties-file "${PROPERTIES:-conf/spark.conf}" "${JOBS:-jobs}/$1.py" "${@:2}" --model "$model"
  fi
}

# If the new model is worse on the gate, nothing goes live, and status 3 stops the night here.
run update "$input" --batch "$day" --allow-empty --keep-last "${KEEP_LAST:-90}" \
  --gate "$gate" ${MAX_DROP:+--max-drop "$MAX_DROP"}
run prune --keep 7
