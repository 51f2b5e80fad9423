#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Measures timewait against its prediction for some packet lifetimes.
# usage: timewait.sh SERVER [EXPONENT...]
set -eu
server=${1:?usage: timewait.sh SERVER [EXPONENT...]}
shift
[ $# -gt 0 ] || set -- 13 17 19

for exponent; do
	echo "packet lifetime $exponent"
	report=$(cmstress -q -s "$server" -c 20 -C 0 --packet-lifetime "$exponent" \
		--require 'timewait.late==0') || {
		echo "$report"
		exit 1
	}
	echo "$report" | grep '^timewait'
done
