#!/bin/sh
# Runs one server, or a cluster of three, on loopback with the sample export
# loaded, until Ctrl-C. Usage: try.sh 1|3. PORT is the first of the ports.
set -eu
cd "$(dirname "$0")/.."
port=${PORT:-7420}
data=${DATA:-.run}
pids=
trap 'kill $pids 2>/dev/null || :; wait' EXIT
trap 'exit 0' INT TERM

if [ "$1" = 1 ]; then
	addrs=127.0.0.1:$port
	bin/bloomery serve --data "$data/single" --listen "$addrs" --http "127.0.0.1:$((port + 1))" &
	pids=$!
else
	addrs=
	peers=a=127.0.0.1:$((port + 2)),b=127.0.0.1:$((port + 12)),c=127.0.0.1:$((port + 22))
	at=$port
	for name in a b c; do
		bin/bloomery serve --data "$data/$name" --listen "127.0.0.1:$at" --http "127.0.0.1:$((at + 1))" --name "$name" --peers "$peers" &
		pids="$pids $!"
		addrs=$addrs${addrs:+,}127.0.0.1:$at
		at=$((at + 10))
	done
fi

# A server that could not start has said why. Whatever else has its port must not get the sample.
sleep 1
while :; do
	for pid in $pids; do kill -0 "$pid" 2>/dev/null || exit 1; done
	bin/bloomery list --addr "$addrs" >/dev/null 2>&1 && break
	sleep 1
done
bin/bloomery rebuild products examples/sample/products.csv --column id --key-type integer --addr "$addrs"

[ "$addrs" = 127.0.0.1:7420 ] && flag= || flag=" --addr $addrs"
cat <<MESSAGE

Bloomery holds the products 1 to 1000. In another terminal, try:

  bin/bloomery check products 42 987654$flag

The status page is at http://127.0.0.1:$((port + 1))/. Ctrl-C stops it.
MESSAGE
wait
