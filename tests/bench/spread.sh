# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash

# spread NAME: reads "ours theirs" lines, of which the first is the warm-up.
spread() {
	tee "${1// /}.pairs" | awk 'NR > 1 { print $1 / $2, $1, $2 }' | sort -n | awk -v name="$1" '
		{ ratio[NR] = $1; ours[NR] = $2; theirs[NR] = $3 }
		END { m = int((NR + 1) / 2)
		      printf "%-9s median ratio %.2f (%.2f to %.2f, %d pairs); that pair: %.3g against %.3g\n",
			     name, ratio[m], ratio[1], ratio[NR], NR, ours[m], theirs[m] }'
}
