#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Runs qp_life.c between two marks in the command record.
set -eu

# Starts a phase at a moment when neither guest is doing anything.
mark() {
	weft-barrier
	((WEFT_NODE != 0)) || weft-fault mark "$1"
	weft-barrier
}

echo 2 >/proc/sys/vm/nr_hugepages
gcc -Wall -Werror -o qp_life qp_life.c -libverbs
mark life
./qp_life
mark removal
