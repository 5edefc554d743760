#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# provider_choice.sh STOCK OURS
#
# Which of two providers serves a card.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly STOCK=$1 OURS=$2 CONFIG=/etc/libibverbs.d
cp -a $CONFIG /tmp/config

# Only ours has the extended verbs, which shows that weftctl is right.
served_by() {
	local status=0
	weftctl status | tee /tmp/status || true
	grep -q "provider: *$1" /tmp/status
	/opt/weft/selftests/rdma/extended --device "$WEFT_DEVICE" --case 'refusals*' || status=$?
	if [[ $1 == "$OURS" ]]; then
		((status == 0))
	else
		((status == 4))
	fi
}

# libibverbs loads them in the order of the directory, or of the lines of a file.
stock_is_the_default_in_either_order() {
	trap 'cp -a /tmp/config/. $CONFIG' EXIT
	rm "$CONFIG/$OURS.driver"
	printf 'driver %s\n' "$STOCK" "$OURS" >"$CONFIG/$STOCK.driver"
	served_by "$STOCK"
	printf 'driver %s\n' "$OURS" "$STOCK" >"$CONFIG/$STOCK.driver"
	served_by "$STOCK"
}

environment_chooses_ours() {
	RDMAV_DRIVERS=$OURS served_by "$OURS"
}

ours_serves_where_there_is_no_other() {
	trap 'cp -a /tmp/config/. $CONFIG' EXIT
	rm "$CONFIG/$STOCK.driver"
	served_by "$OURS"
}

one_command_chooses_and_one_goes_back() {
	weftctl provider weft
	weftctl provider weft
	served_by "$OURS"
	weftctl provider system
	served_by "$STOCK"
	diff -r /tmp/config "$CONFIG"
}

a_choice_that_would_lose_the_card_is_undone() {
	library=$(echo /usr/lib/*/libibverbs/"lib$OURS"-*)
	mv "$library" /tmp/library
	trap 'mv /tmp/library "$library"' EXIT
	if weftctl provider weft 2>/tmp/message; then
		return 1
	fi
	grep "$WEFT_DEVICE would have no provider" /tmp/message
	diff -r /tmp/config "$CONFIG"
}

for name in stock_is_the_default_in_either_order environment_chooses_ours \
	ours_serves_where_there_is_no_other one_command_chooses_and_one_goes_back \
	a_choice_that_would_lose_the_card_is_undone; do
	check $name $name
done
finish
