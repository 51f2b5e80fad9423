# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reads the table of seeded faults.
# shellcheck shell=bash disable=SC2034 # whoever sources this reads the arrays

# faults_read FILE sets fault_names and fault_catchers, indexed by the fault's number.
faults_read() {
	local name catcher description number=0
	fault_names=() fault_catchers=()
	while IFS='|' read -r name catcher description _; do
		read -r name <<<"$name"
		read -r catcher <<<"$catcher"
		[[ -n $name && $name != \#* ]] || continue
		if [[ -z $catcher || -z $description || " ${fault_names[*]} " == *" $name "* ]]; then
			echo "$1: the row of $name lacks a column, or is there twice" >&2
			return 1
		fi
		number=$((number + 1))
		fault_names[number]=$name fault_catchers[number]=$catcher
	done <"$1"
}
