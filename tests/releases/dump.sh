#!/usr/bin/env bash
# Writes tests/releases/VERSION.sql.gz. Run it once for each release, with `magallanes` and pg_dump 18 on the PATH.
# Never edit or replace the dump of an earlier release.
set -euo pipefail
releases=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/voyage && cd /tmp/voyage
trap 'magallanes db stop; rm -r /tmp/voyage' EXIT
export MAGALLANES_HOME=$PWD/home MAGALLANES_MODEL=extractive MAGALLANES_EMBEDDINGS=none
mkdir notes
printf '# Mactan\n\nMagellan was killed at Mactan on 27 April 1521.\n' >notes/mactan.md
printf '# The return\n\nElcano commanded the Victoria on the voyage home.\n' >notes/return.md

url=$(magallanes db url)
magallanes memory add "Give distances in nautical miles." --kind preference
magallanes run "Where was Magellan killed?" --source notes --thread-id finished
magallanes run "When was Magellan killed? Who commanded the Victoria?" --source notes --thread-id killed \
    --concurrency 1 --kill-at-turn 6 || test $? -eq 137
magallanes run "Who commanded the Victoria?" --source notes --thread-id waiting --approve plan || test $? -eq 3
pg_dump --inserts --no-owner "$url" | grep -v '^\\\(un\)\?restrict' |
    gzip -n9 >"$releases/$(magallanes --version | cut -d' ' -f2).sql.gz"
