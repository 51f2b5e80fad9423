# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# awk -v names='FAULT...' -f seed.awk EDITS cm.c prints cm.c with the edits, whose head explains them.
# With -v folder=FOLDER it takes several files, and writes each to that folder.
# An edit only adds text, at places found in the original, so no edit can disturb another.

function complain(text) {
	print "seed.awk: " text >"/dev/stderr"
	failed = 1
}

function occurrences(text, part,    count, at) {
	for (count = 0; (at = index(text, part)); count++)
		text = substr(text, at + 1)
	return count
}

# Where in the body that edit's text starts, or 0.
function locate(edit, body,    landmark, from, at) {
	landmark = edit_landmark[edit]
	if (occurrences(body, landmark) != 1) {
		complain(edit_label[edit] ": \"" landmark "\" occurs " occurrences(body, landmark) " times")
		return 0
	}
	from = index(body, landmark)
	at = index(substr(body, from), edit_text[edit])
	if (!at) {
		complain(edit_label[edit] ": no \"" edit_text[edit] "\" follows \"" landmark "\"")
		return 0
	}
	return from + at - 1
}

function apply(edit, body,    start, end, on) {
	start = locate(edit, body)
	if (!start)
		return
	end = start + length(edit_text[edit])
	on = edit_condition[edit]
	if (edit_kind[edit] == "value") {
		opening[start] = opening[start] "(" on " ? (" edit_code[edit] ") : ("
		closing[end] = "))" closing[end]
	} else if (edit_kind[edit] == "skip") {
		opening[start] = opening[start] on " ? (void)0 : (void)"
	} else if (substr(body, 1, start - 1) ~ /[;{}:\/][ \t\n]*$/) {
		if (edit_kind[edit] == "omit")
			opening[start] = opening[start] "if (" on ") {} else "
		else
			opening[start] = "if (" on ") { " edit_code[edit] "; }\n" opening[start]
	} else {
		# The inserted statement would become the body of an if or an else, even with no
		# fault on.
		complain(edit_label[edit] ": no statement can go before \"" edit_text[edit] "\"")
	}
}

function print_edited(name, body,    edit, at) {
	split("", opening)
	split("", closing)
	for (edit = 1; edit <= edits; edit++)
		if (edit_function[edit] == name)
			apply(edit, body)
	for (at = 1; at <= length(body); at++)
		printf "%s%s%s", closing[at], opening[at], substr(body, at, 1) >output
	definitions[name]++
}

function read_edit(    column, columns, place, parts) {
	columns = split($0, column, / +\| +/)
	edits++
	edit_label[edits] = column[1] " in " column[2]
	edit_function[edits] = column[2]
	edit_kind[edits] = column[3]
	edit_code[edits] = column[5]
	parts = split(column[4], place, / \.\.\. /)
	edit_text[edits] = place[parts]
	edit_landmark[edits] = place[1]
	if (column[3] !~ /^(value|skip|omit|before)$/ || columns != (column[3] ~ /^(skip|omit)$/ ? 4 : 5))
		complain(FILENAME ":" FNR ": this line is not a valid edit")
	if (column[1] == "*")
		edit_condition[edits] = "true"
	else if (column[1] in number)
		edit_condition[edits] = "SEEDED(" number[column[1]] ")"
	else
		complain(FILENAME ":" FNR ": the table has no fault " column[1])
	is_edited[column[2]] = has_edit[column[1]] = 1
}

BEGIN {
	faults = split(names, fault, " ")
	for (i = 1; i <= faults; i++)
		number[fault[i]] = i
}

FILENAME == ARGV[1] {
	if ($0 !~ /^(#|$)/)
		read_edit()
	next
}

FNR == 1 {
	output = FILENAME
	sub(/.*\//, "", output)
	output = folder ? folder "/" output : "/dev/stdout"
	print "#include \"switch.h\"" >output
}

collecting {
	body = body $0 "\n"
	if ($0 == "}") {
		print_edited(function_name, body)
		collecting = 0
	}
	next
}

# In the kernel's layout a function's name is on an unindented line, and its brace is alone on one.
/^[a-z]/ && match($0, /[a-z_0-9]+\(/) { function_name = substr($0, RSTART, RLENGTH - 1) }

$0 == "{" && function_name in is_edited {
	body = "{\n"
	collecting = 1
	next
}

{ print >output }

END {
	for (name in is_edited)
		if (definitions[name] != 1)
			complain(name " is defined " (definitions[name] + 0) " times")
	for (i = 1; i <= faults; i++)
		if (!(fault[i] in has_edit))
			complain(fault[i] " has no edit")
	exit failed
}
