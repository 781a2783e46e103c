#!/usr/bin/env bash
# One night's work for cron, Airflow or any scheduler: nightly.sh 2026-03-01
# Every step is safe to run again. The model keeps a sliding window of ninety days.
set -euo pipefail
day=$1
model=${MODEL:-hdfs:///models/tickets}
input=${INPUT:-hdfs:///tickets}/day=$day
submit() { spark-submit --properties-file "${PROPERTIES:-conf/spark.conf}" "jobs/$1.py" "${@:2}" --model "$model"; }

# Today's documents are new to the model, so they are a fair test of it. Status 3 stops the night here.
submit evaluate "$input" --min-accuracy 0.8

expired=$(date -d "$day - 90 days" +%F)
forget=()
if [[ ! $expired < ${FIRST_DAY:?the ID of the oldest daily batch} ]]; then forget=(--forget "$expired"); fi
submit update "$input" --batch "$day" "${forget[@]}"
submit prune --keep 7
