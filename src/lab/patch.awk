# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# After lcov.awk: prints which of the lines that the unified diff $patch adds were executed. Where a
# hunk only removes lines, the line that follows them stands for it.

function note(name, line, text) {
	if (!(name in noted))
		names[++changed] = name
	noted[name]++
	noted_line[name, noted[name]] = line
	noted_text[name, noted[name]] = text
}

function read_patch(path,    text, name, words, line, left, removed, mark) {
	while ((getline text <path) > 0) {
		mark = substr(text, 1, 1)
		if (left > 0 && mark == "-") {
			removed = 1
		} else if (left > 0 && mark != "\\") {
			if (mark == "+" || removed)
				note(name, line, substr(text, 2))
			removed = 0
			line++
			left--
		} else if (text ~ /^\+\+\+ /) {
			split(text, words, /[ \t]/)
			name = words[2]
			sub(/^.*drivers\/infiniband\//, "", name)
		} else if (text ~ /^@@ -[0-9,]+ \+[0-9,]+ @@/) {
			split(text, words, " ")
			left = split(substr(words[3], 2), words, ",") > 1 ? words[2] + 0 : 1
			line = words[1] + 0
			removed = 0
		}
	}
}

# Fails if the file's source does not have the patch's lines in their places.
function report(name, file,    i, line, code, run, missed) {
	read_source(file)
	for (i = 1; i <= noted[name]; i++) {
		line = noted_line[name, i]
		if (source[line] != noted_text[name, i])
			return 0
		if (!((file, line) in runs))
			continue
		code++
		if (runs[file, line])
			run++
		else
			missed = missed sprintf("    #####:%5d:%s\n", line, source[line])
	}
	printf "%s: %d of the patch's %d lines of code were executed\n%s", paths[file], run, code, missed
	return 1
}

END {
	read_patch(ENVIRON["patch"])
	for (n = 1; n <= changed; n++) {
		found = reported = 0
		for (file = 1; file <= files; file++) {
			if (name_of(file) != names[n])
				continue
			found++
			reported += report(names[n], file)
		}
		if (!found)
			print names[n] ": no coverage counts were kept for this file"
		else if (!reported)
			print names[n] ": the source does not have the patch's lines at those numbers: make the patch with 'git diff' in the build tree"
	}
}
