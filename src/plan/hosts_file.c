// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Splits a hosts file into lines, and chooses the reader for its format. */
#include <stdlib.h>
#include <string.h>

#include "plan/hosts_formats.h"

static void split_lines(char *text, line_list *lines)
{
	for (bool is_last = false; !is_last;) {
		char *end = text + strcspn(text, "\r\n");

		*LIST_ADD(*lines) = text;
		is_last = !*end;
		text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
		*end = '\0';
	}
}

static bool any_line(const line_list *lines, bool (*matches)(const char *line))
{
	for (size_t i = 0; i < lines->count; i++)
		if (matches(lines->items[i] + strspn(lines->items[i], BLANKS)))
			return true;
	return false;
}

/* YAML and JSON show in the first word that is not a comment. */
static int refuse_yaml(const line_list *lines, struct error *err)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *word = lines->items[i] + strspn(lines->items[i], BLANKS);
		const size_t length = strcspn(word, BLANKS "#");

		if (!length || *word == ';')
			continue;
		/* An IPv6 address may end in two colons. */
		if (!strchr("-{", *word) && memchr(word, ':', length) != word + length - 1)
			return 0;
		error_set(err, STATUS_USAGE,
			  "this looks like YAML or JSON: give an inventory in INI form, or one "
			  "host on each line");
		return error_at_line(err, i);
	}
	return 0;
}

static int read_lines(struct hosts *hosts, const line_list *lines, struct error *err)
{
	if (refuse_yaml(lines, err))
		return -1;
	/* Ansible comes first, since one of its variables may have the name of a key of Slurm's. */
	if (any_line(lines, hosts_is_ansible_line))
		return hosts_read_ansible(hosts, lines, err);
	if (any_line(lines, hosts_is_slurm_line))
		return hosts_read_slurm(hosts, lines, err);
	return hosts_read_plain(hosts, lines, err);
}

int hosts_add_file_text(struct hosts *hosts, const char *text, size_t length, struct error *err)
{
	char *copy = memory_check(strdup(text_skip_bom(text)));
	struct hosts found = { 0 };
	line_list lines = { 0 };
	int failed;

	split_lines(copy, &lines);
	if (strlen(text) != length) {
		error_set(err, STATUS_USAGE,
			  "the file contains NUL bytes: save it as UTF-8, not UTF-16");
		failed = error_at_line(err, lines.count - 1);
	} else {
		failed = read_lines(&found, &lines, err);
	}
	if (!failed && !found.count)
		failed = error_set(err, STATUS_USAGE, "the file names no host");
	for (size_t i = 0; i < found.count && !failed; i++)
		failed = hosts_add(hosts, &found.list[i], err);
	hosts_free(&found);
	free(lines.items);
	free(copy);
	return failed;
}
