# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Reads a file in lcov's format, for coverage.awk and patch.awk. For each of the files paths[1] to
# paths[files], it gives runs[file, line] for the lines that have code, and function_at[file, line]
# and calls[file, function] for the functions.

BEGIN { FS = "[:,]" }

$1 == "SF" { paths[++files] = substr($0, 4) }
$1 == "FN" { function_at[files, $2] = $NF }
$1 == "FNDA" { calls[files, $3] += $2 }
$1 == "DA" { runs[files, $2] += $3 }

# Reads the file's source into source[], and returns how many lines it has.
function read_source(file,    count) {
	split("", source)
	while ((getline source[count + 1] <paths[file]) > 0)
		count++
	close(paths[file])
	return count
}

function tree_of(file) { return substr(paths[file], 1, index(paths[file], "/drivers/infiniband/")) }

# Such as "core/cm.c".
function name_of(file) { return substr(paths[file], length(tree_of(file) "drivers/infiniband/") + 1) }
