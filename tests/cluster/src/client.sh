# Connects to $2:$3, up to ten times a second, until standard input closes. With $4, goes through that
# local HTTP proxy port. Prints "ok" for each connection that the probe $1 answers, and the time for any other.
export name=$1 host=$2 port=$3 proxy=$4
talk='
  if [ -n "$proxy" ]; then
    printf "CONNECT $host:$port HTTP/1.1\r\nHost: $host:$port\r\n\r\n"
    while read -r line && [ ${#line} -gt 1 ]; do :; done
  fi
  echo who && read -r answer _ && [ "$answer" = "$name" ]'
[ -n "$proxy" ] && set -- 127.0.0.1 "$proxy" || set -- "$host" "$port"

exec 3<&0
cat <&3 >/dev/null &
while kill -0 $! 2>/dev/null; do
  if error=$(timeout 10 nc "$1" "$2" -e sh -c "$talk" 2>&1); then echo ok; else echo "$(date +%T) $error"; fi
  sleep 0.1
done
