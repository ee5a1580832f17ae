#!/bin/sh
# One night: update a clone of the repository, sweep it, write the reports, and perhaps open pull requests.
# FOLDER keeps the clone, the database and the reports. Sweep options such as `--ray auto` come last.
# FOLDER/settings/config.toml, if it is there, is given as --config. It is the place for a jury's roster.
set -eu

open_prs=false
if [ "${1-}" = --open-prs ]; then
    open_prs=true
    shift
fi
if [ $# -lt 2 ] || [ -z "$1" ] || [ -z "$2" ]; then
    echo "usage: $0 [--open-prs] GIT_URL FOLDER [SWEEP OPTION...]" >&2
    exit 2
fi
url=$1
folder=$2
shift 2
clone=$folder/sweeper-clone
db=$folder/sweeper.duckdb
config=$folder/settings/config.toml
[ -f "$config" ] || config=

export GIT_TERMINAL_PROMPT=0
[ ! -d "$url" ] || url=$(cd "$url" && pwd)
[ -d "$clone" ] || git clone --quiet -- "$url" "$clone"
git -C "$clone" remote set-url -- origin "$url"
git -C "$clone" fetch --quiet --prune origin
git -C "$clone" remote set-head origin --auto >/dev/null
default=$(git -C "$clone" symbolic-ref --short refs/remotes/origin/HEAD)
git -C "$clone" checkout --quiet --force -B "${default#origin/}" "$default"

# A sweep may save its findings and still exit 1, if its jury could not sit, or 3 under `--fail-on new`.
code=0
sweeper sweep "$clone" --db "$db" ${config:+--config "$config"} "$@" || code=$?
case $code in
    0 | 3) ;;
    1) open_prs=false ;;
    *) exit "$code" ;;
esac
[ -f "$db" ] || exit "$code"

sweeper report --db "$db" --output "$folder/sweeper-report.html"
sweeper export sarif --db "$db" --output "$folder/sweeper.sarif"
if "$open_prs"; then
    sweeper batch "$clone" --db "$db" ${config:+--config "$config"} --open-prs
fi
exit "$code"
