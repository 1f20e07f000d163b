#!/bin/sh
# Prints Tailspan's stream as JSON, and subscribes again when it breaks. Needs kubectl and grpcurl.
#
#   subscribe.sh KIND_SERVICE KIND_DNS_RECORDS
#
# Each "hello" starts a new snapshot, which replaces all that came before. See docs/stream.md.
set -eu

namespace=${OPERATOR_NAMESPACE:-tailscale}
watcher=${TAILSPAN_WATCHER:-tailspan-watcher.$namespace.svc:7443}
token_file=${TAILSPAN_WATCHER_TOKEN_FILE:-/var/run/secrets/tailspan/token}

[ $# -gt 0 ] || { echo "usage: $0 KIND_SERVICE [KIND_...]" >&2; exit 2; }
kinds=$(printf '"%s",' "$@")
request="{\"kinds\": [${kinds%,}], \"subscriber\": \"subscribe.sh\"}"

ca=$(mktemp)
trap 'rm -f "$ca"' EXIT
trap 'exit 1' INT TERM

# The token and the CA are both renewed, so each attempt reads them again.
subscribe() {
  kubectl -n "$namespace" get configmap tailspan-ca -o 'jsonpath={.data.ca\.crt}' >"$ca" || return
  # shellcheck disable=SC2016 # grpcurl expands the variable, which keeps the token off the command line.
  TOKEN=$token grpcurl -cacert "$ca" -keepalive-time 10 -max-msg-sz 8388608 \
    -expand-headers -rpc-header 'authorization: Bearer ${TOKEN}' \
    -d "$request" "${watcher#https://}" tailspan.v1.WatcherService/Subscribe
}

while true; do
  token=$(cat "$token_file")
  status=0
  subscribe || status=$?
  # grpcurl exits with 64 plus the gRPC code. Trying again mends neither INVALID_ARGUMENT nor PERMISSION_DENIED,
  # nor a missing program.
  case $status in 67 | 71 | 127) exit "$status" ;; esac
  sleep 2
done
