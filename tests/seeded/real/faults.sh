# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reads the table of undone fixes.
# shellcheck shell=bash disable=SC2034 # whoever sources this reads the arrays

# faults_read FILE sets these arrays, indexed by the fault's number.
faults_read() {
	local name class lab command symptom subject number=0
	fault_names=() fault_classes=() fault_labs=() fault_commands=() fault_symptoms=()
	# Only a bar between spaces ends a column, since a symptom has bars of its own.
	while IFS=$'\t' read -r name class lab command symptom subject; do
		if [[ -z $subject || " ${fault_names[*]} " == *" $name "* ]]; then
			echo "$1: the row of $name lacks a column, or is there twice" >&2
			return 1
		fi
		number=$((number + 1))
		fault_names[number]=$name fault_classes[number]=$class fault_labs[number]=$lab
		fault_commands[number]=$command fault_symptoms[number]=$symptom
	done < <(sed -E '/^(#|$)/d; s/ +\| +/\t/g' "$1")
}
