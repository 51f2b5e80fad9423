# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Finds the examples in the README and the pages.
# shellcheck shell=bash

# Prints each one that runs cmstress, the lab or tcpdump, once, without its prompt or its MPI launcher.
manual_examples() {
	{
		sed -n 's/^    //p' "$SOURCE_DIR/README"
		sed -n '/^\.Bd -literal/,/^\.Ed/p; s/^\.Dl //p' "$SOURCE_DIR"/man/*
	} | sed -E ':join; /\\e$/ { N; s/ *\\e\n */ /; b join }' |
		sed -E 's/^[a-z]+[$#] //; s/^(mpirun|srun) .* (cmstress mesh)/\2/' |
		grep -E '^(cmstress(-lab)?|tcpdump) ' | awk '!seen[$0]++'
}
