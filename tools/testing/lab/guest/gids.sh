# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts: finding the GID of a RoCE address.

readonly PORT=/sys/class/infiniband/$WEFT_DEVICE/ports/1

# gid_of INTERFACE PATTERN: prints the index of the GID that matches.
gid_of() {
	local index
	for index in {0..15}; do
		# shellcheck disable=SC2053
		if [[ $(<"$PORT/gids/$index") == $2 && $(<"$PORT/gid_attrs/ndevs/$index") == "$1" &&
			$(<"$PORT/gid_attrs/types/$index") == "RoCE v2" ]]; then
			echo "$index"
			return
		fi
	done
	return 1
}
