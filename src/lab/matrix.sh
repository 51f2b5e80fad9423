# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# --matrix: one lab for each pairing of kernels, then the grid.
# shellcheck shell=bash

# Prints a name for kernel number $1 that is safe in a file name, and that no other has.
matrix_label() {
	local name
	name=$(basename -- "${kernels[$1]}")
	is_series "${kernels[$1]}" && [[ " ${kernels[*]:0:$1} " != *" $name "* ]] || name=$(($1 + 1))-$name
	printf '%s' "${name//[^A-Za-z0-9.+-]/_}"
}

# Each lab writes its own files, at both ends: r.json becomes r.6.1_6.12.json.
matrix_arguments() {
	local words renamed
	read -ra words <<<"$server_args"
	outputs_rename "$1" "${words[@]}"
	pair_options=(--server-args "${renamed[*]}")
	outputs_rename "$1" "${arguments[@]}"
	pair_arguments=("${renamed[@]}")
}

matrix_run() {
	local client server pair status worst=0 cells=() cell=0 pair_options pair_arguments pair_logs lab
	trap 'kill "$lab" 2>/dev/null; wait; exit 130' INT
	trap 'kill "$lab" 2>/dev/null; wait; exit 143' TERM
	for client in "${!kernels[@]}"; do
		for server in "${!kernels[@]}"; do
			pair=$(matrix_label "$client")_$(matrix_label "$server")
			matrix_arguments "$pair"
			pair_logs=(${logs:+--logs "$logs/$pair"})
			echo "# client ${kernels[client]}, server ${kernels[server]}"
			((timeout == 0)) || common_options+=(--timeout "$timeout")
			setpriv --pdeathsig TERM "$self" "${common_options[@]}" "${pair_options[@]}" "${pair_logs[@]}" \
				--client-kernel "${kernels[client]}" --server-kernel "${kernels[server]}" \
				-- "${pair_arguments[@]}" &
			lab=$!
			wait "$lab"
			status=$?
			case $status in
			0) cells+=(pass) ;;
			"$EXIT_USAGE") return "$status" ;;
			"$EXIT_CANNOT_RUN") cells+=('not run') && ((worst == 0)) && worst=$status ;;
			*) cells+=(FAIL) && worst=$EXIT_FAILED ;;
			esac
		done
	done
	printf '\n%-20s' 'client \ server'
	for server in "${!kernels[@]}"; do printf ' %-19s' "$(matrix_label "$server")"; done
	for client in "${!kernels[@]}"; do
		printf '\n%-20s' "$(matrix_label "$client")"
		for server in "${!kernels[@]}"; do printf ' %-19s' "${cells[cell++]}"; done
	done
	echo
	return "$worst"
}
