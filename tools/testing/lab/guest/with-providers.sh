#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# with-providers.sh PROVIDER[,PROVIDER]... SCRIPT [ARG]...
#
# Runs the script with "weft" or "stock" as the InfiniBand provider of each guest. For "weft", the
# guest is made to look like Enterprise Linux, which has neither mthca nor ipathverbs.
set -eu

IFS=, read -ra providers <<<"$1"
if [[ ${providers[WEFT_NODE]:-${providers[0]}} == weft ]]; then
	rm /etc/libibverbs.d/{mthca,ipathverbs}.driver /usr/lib/*/libibverbs/lib{mthca,ipathverbs}-*
	expected='weft_(arbel|hfi)'
else
	expected='mthca|ipathverbs'
fi
status=$(weftctl status) || true
if ! grep -qE "provider: +($expected)" <<<"$status"; then
	echo "Bail out! The provider is not $expected: $status"
	exit 1
fi
exec "./$2" "${@:3}"
