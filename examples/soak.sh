#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Keeps replacing connections for hours, and stops at the hundredth failure.
# usage: soak.sh SERVER [DURATION]
set -eu

cmstress -s "${1:?usage: soak.sh SERVER [DURATION]}" --duration "${2:-8h}" \
	-c 1000 --lifetime 5s --rate 100 --arrivals poisson --max-failures 100 \
	--json soak.json --html soak.html
