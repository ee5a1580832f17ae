#!/bin/sh
# Runs nightly.sh on a Ray cluster, with the same arguments, and waits for it. FOLDER is on the head node.
# Needs `ray[default]` here, RAY_API_SERVER_ADDRESS (http://HEAD:8265) and the cluster's RAY_AUTH_TOKEN.
set -eu
# Sent as text. Each node would unpack a --working-dir anew, and on a shared disk delete it under the sweep.
script=$(cat "$(dirname "$0")/nightly.sh")
exec ray job submit \
    --address "${RAY_API_SERVER_ADDRESS:?set it to http://HEAD:8265}" \
    -- sh -c "$script" nightly.sh "$@" --ray auto
