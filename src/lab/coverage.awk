# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# After lcov.awk: prints the table of --coverage for each build tree, and writes the annotated
# sources and the list of functions that were never entered into the folder that $folder names.

BEGIN {
	rows = split("cm.c,cma.c,ucma.c,iwcm.c,addr.c,rest of core,outside core", row_names, ",")
	for (row = 1; row <= rows; row++)
		row_of["core/" row_names[row]] = row
	unentered = ENVIRON["folder"] "/unentered.txt"
	printf "" >unentered
}

# Writes the source as gcov does, with ##### before a line that never ran, and adds it to its row.
function annotate(file, tree,    row, name, output, count, line, mark, entered) {
	name = name_of(file)
	row = name in row_of ? row_of[name] : name ~ /^core\// ? rows - 1 : rows
	sub(/^core\//, "", name)
	gsub(/\//, "-", name)
	output = ENVIRON["folder"] "/annotated/" (tree > 1 ? tree "-" : "") name ".gcov"
	count = read_source(file)
	for (line = 1; line <= count; line++) {
		mark = "-"
		if ((file, line) in runs) {
			mark = runs[file, line] ? sprintf("%.0f", runs[file, line]) : "#####"
			lines[tree, row]++
			lines_run[tree, row] += runs[file, line] > 0
		}
		printf "%9s:%5d:%s\n", mark, line, source[line] >output
		if (!((file, line) in function_at))
			continue
		entered = calls[file, function_at[file, line]] > 0
		functions[tree, row]++
		functions_entered[tree, row] += entered
		if (!entered)
			printf "%s:%d: %s\n", paths[file], line, function_at[file, line] >unentered
	}
	close(output)
}

function share(part, whole) { return sprintf("%5d of %5d %5.1f%%", part, whole, whole ? 100 * part / whole : 0) }

END {
	for (file = 1; file <= files; file++) {
		if (!(tree_of(file) in tree_number)) {
			tree_number[tree_of(file)] = ++trees
			tree_paths[trees] = tree_of(file)
		}
		annotate(file, tree_number[tree_of(file)])
	}
	for (tree = 1; tree <= trees; tree++) {
		print tree_paths[tree] "drivers/infiniband"
		printf "  %-12s  %21s  %21s\n", "file", "lines executed", "functions entered"
		for (row = 1; row <= rows; row++)
			if (lines[tree, row])
				printf "  %-12s  %s  %s\n", row_names[row], share(lines_run[tree, row], lines[tree, row]),
					share(functions_entered[tree, row], functions[tree, row])
	}
}
