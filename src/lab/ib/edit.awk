# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# awk -f edit.awk EDITS changes the files of the current folder. The head of EDITS explains it.
# If any edit does not apply exactly once, it names each such edit and changes nothing.

function complain(text) {
	print "edit " FILENAME ":" FNR " does not apply: " text >"/dev/stderr"
	failed = 1
}

function load(file,    line) {
	source[file] = ""
	while ((getline line <file) > 0)
		source[file] = source[file] line "\n"
	close(file)
}

function occurrences(text, part,    count, at) {
	for (count = 0; (at = index(text, part)); count++)
		text = substr(text, at + 1)
	return count
}

# Returns how often the scope is defined, and sets from and size to what its braces enclose.
# In the kernel's layout a definition starts unindented, and so does the brace that ends it.
function find_scope(text, scope,    head, count, passed) {
	if (scope == "-") {
		from = 1
		size = length(text)
		return 1
	}
	if (scope ~ /^struct /)
		head = "\n" scope " [{]"
	else
		head = "\n([a-z][^;(){}\n]*[ *])?" scope "[(][^;{}]*[)]\n[{]"
	for (count = passed = 0; match(substr(text, passed + 1), head); count++)
		passed += RSTART + RLENGTH - 1
	from = passed + 1
	size = index(substr(text, from), "\n}")
	return count
}

function apply(file, scope, kind, text, code,    count, body, at, cut) {
	if (!(file in source))
		load(file)
	if ((count = find_scope(source[file], scope)) != 1)
		return complain(file " defines " scope " " count " times")
	body = substr(source[file], from, size)
	if (text != "" && (count = occurrences(body, text)) != 1)
		return complain("'" text "' occurs " count " times in " (scope == "-" ? file : scope))
	at = from + (kind == "first" ? 0 : kind == "last" ? size : index(body, text) - 1)
	at += kind == "after" ? length(text) : 0
	cut = kind == "replace" ? length(text) : 0
	gsub(/\\n/, "\n", code)
	source[file] = substr(source[file], 1, at - 1) " " code " " substr(source[file], at + cut)
}

BEGIN { FS = " [|] " }

/^(#|$)/ { next }
NF == 4 && $3 ~ /^(first|last)$/ { apply($1, $2, $3, "", $4); next }
NF == 5 && $3 ~ /^(before|after|replace)$/ { apply($1, $2, $3, $4, $5); next }
{ complain("it is malformed") }

END {
	if (failed)
		exit 1
	for (file in source)
		printf "%s", source[file] >file
}
