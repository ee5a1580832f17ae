#!/bin/sh
# Runs `sweeper nightly` on a Ray cluster, with the same arguments, and waits for it.
# FOLDER, and any list of repositories, are on the head node.
# Needs `ray[default]` here, RAY_API_SERVER_ADDRESS (http://HEAD:8265) and the cluster's RAY_AUTH_TOKEN.
set -eu
exec ray job submit \
    --address "${RAY_API_SERVER_ADDRESS:?set it to http://HEAD:8265}" \
    -- sweeper nightly "$@" --ray auto
