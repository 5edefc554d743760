#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Serves boot.ipxe a lease and a file over IPoIB.
#
# This iPXE has no checksum command, so the file is a script that checks itself. Each line names
# the random word that the line before it set, and so a byte that is changed, lost or out of
# place ends it. Only the whole file can ask for its last word.

# shellcheck source=ktap.sh
. ./ktap.sh

readonly NETWORK=198.18.0
readonly RANDOM_BYTES=65536

mkdir /tmp/served
cd /tmp/served || exit
od -An -v -tx8 -w64 -N $RANDOM_BYTES /dev/urandom | tr -d ' ' >/tmp/words
last=$(tail -n 1 /tmp/words)
touch "$last"
awk -v server="$NETWORK.1" '
	NR == 1 { print "#!ipxe\nset word " $1 }
	NR > 1 { print "iseq ${word} " word " && set word " $1 " || exit 1" }
	{ word = $1 }
	END { print "imgfetch http://" server "/${word}" }
' /tmp/words >payload.ipxe

python3 -u -m http.server 80 &>/tmp/http.log &
await tcp_listening 80
dnsmasq --no-daemon --port=0 --no-ping --dhcp-broadcast --dhcp-leasefile=/tmp/leases \
	--dhcp-range="$NETWORK.100,$NETWORK.100" &>/tmp/dhcp.log &

# file_gets PATTERN FILE: called through check, which shellcheck takes for never.
# shellcheck disable=SC2317
file_gets() {
	await grep -q "$1" "$2"
	cat "$2"
}

check lease file_gets "DHCPACK.* $NETWORK.100 " /tmp/dhcp.log
check fetch file_gets "^$NETWORK.100 .*GET /payload.ipxe .* 200" /tmp/http.log
check content file_gets "^$NETWORK.100 .*GET /$last .* 200" /tmp/http.log
finish
