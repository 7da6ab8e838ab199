#!/bin/bash
# Submits one night to Slurm: an array job of shards, and then a job that merges them and writes the report.
#
#   docs/examples/slurm-nightly.sh SETTINGS.toml STATE [SHARDS]
#
# The nodes must share the checkout, STATE and ~/.cache/insnfuzz. Run scripts/setup first. SBATCH_TIMELIMIT,
# SBATCH_PARTITION and Slurm's other variables apply, and CPUS is the number of cores for each shard.
set -euo pipefail

CHECKOUT=$(realpath "$(dirname "$0")/../..")
SETTINGS=$(realpath "$1")
STATE=$(realpath -m "$2")
SHARDS=${3:-8}
NIGHT=$(date +%s)
INSNFUZZ=${INSNFUZZ:-$CHECKOUT/target/release/insnfuzz}
export CHECKOUT SETTINGS STATE SHARDS NIGHT INSNFUZZ

mkdir -p "$STATE/logs" "$STATE/nights/0"
cd "$STATE"
[ -e latest ] || ln -s nights/0 latest

# A shard that Slurm puts back in the queue resumes its night.
array=$(sbatch --parsable --job-name=insnfuzz --array="1-$SHARDS" --cpus-per-task="${CPUS:-1}" --requeue \
    --output='logs/%A_%a.txt' <<'END'
#!/bin/sh
"$CHECKOUT/scripts/nightly" "$SETTINGS" --state "shards/$SLURM_ARRAY_TASK_ID" --baseline "$STATE/latest" \
    --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" --seed "$NIGHT" --jobs "$SLURM_CPUS_PER_TASK" || [ $? = 1 ]
END
)

# This job fails if a finding is new.
sbatch --job-name=insnfuzz-report --dependency="afterany:${array%%;*}" --output='logs/%j.txt' <<'END'
#!/bin/sh
"$INSNFUZZ" merge shards/*/latest/steps/*/insnfuzz-out --out "nights/$NIGHT" --baseline latest || exit
"$INSNFUZZ" report "nights/$NIGHT" --baseline latest --earlier latest
status=$?
ln -sfn "nights/$NIGHT" latest
exit "$status"
END
