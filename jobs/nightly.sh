#!/bin/sh
# One night, for one repository or a list of them:
#   nightly.sh [--open-prs] GIT_URL|LIST.toml FOLDER [OPTION...]
# FOLDER keeps the clones, databases and reports. `sweeper nightly --help` has the rest.
exec sweeper nightly "$@"
