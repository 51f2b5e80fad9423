// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The nodes of a slurm.conf, each by the address at which Slurm would reach it. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "plan/hosts_formats.h"
#include "plan/hosts_range.h"

/* The values on a NodeName line that bear on the servers. One that is not given is NULL. */
struct node_line {
	const char *names, *hostnames, *addresses, *state;
};

typedef LIST_OF(struct host) host_list;

struct slurm_reader {
	struct hosts *hosts;
	struct hosts names; /* every NodeName so far */
	bool future_by_default;
};

static bool starts_with_key(const char *line, const char *key)
{
	const size_t length = strlen(key);

	return strncasecmp(line, key, length) == 0 &&
	       line[length + strspn(line + length, BLANKS)] == '=';
}

bool hosts_is_slurm_line(const char *line)
{
	return starts_with_key(line, "NodeName") || starts_with_key(line, "ClusterName");
}

/* A backslash keeps the character after it from starting a comment. */
static void cut_comment(char *line)
{
	for (; *line && *line != '#'; line++)
		if (*line == '\\' && line[1])
			line++;
	*line = '\0';
}

/*
 * Joins the line at *@index with those that continue it, and moves *@index past them. The text
 * fits in place, since the lines lie in order in one buffer.
 */
static char *join_lines(const line_list *lines, size_t *index)
{
	char *const joined = lines->items[*index];
	char *end = joined;

	for (bool continues = true; continues && *index < lines->count; ++*index) {
		char *line = lines->items[*index];
		size_t length, backslashes = 0;

		cut_comment(line);
		length = strlen(line);
		while (length && strchr(BLANKS, line[length - 1]))
			length--;
		while (backslashes < length && line[length - 1 - backslashes] == '\\')
			backslashes++;
		continues = backslashes % 2;
		memmove(end, line, length - continues);
		end += length - continues;
	}
	*end = '\0';
	return joined + strspn(joined, BLANKS);
}

/* Cuts Key=Value or Key="a value" off the front of *@rest. */
static int read_pair(char **rest, const char **key, const char **value, struct error *err)
{
	char *const key_end = *rest + strcspn(*rest, BLANKS "=");
	char *at = key_end + strspn(key_end, BLANKS);
	bool is_quoted;

	*key = *value = *rest;
	if (*at != '=')
		return error_set(err, STATUS_USAGE, "'%.60s' is not slurm.conf's Key=Value", *rest);
	at += 1 + strspn(at + 1, BLANKS);
	is_quoted = *at == '"';
	*value = at += is_quoted;
	at += strcspn(at, is_quoted ? "\"" : BLANKS);
	if (is_quoted && !*at)
		return error_set(err, STATUS_USAGE, "a quotation mark is not closed");
	*rest = *at ? at + 1 + strspn(at + 1, BLANKS) : at;
	*key_end = *at = '\0';
	return 0;
}

static int read_node_line(char *line, struct node_line *node, struct error *err)
{
	while (*line) {
		const char *key, *value;

		if (read_pair(&line, &key, &value, err))
			return -1;
		if (strcasecmp(key, "NodeName") == 0 && node->names)
			return error_set(err, STATUS_USAGE, "NodeName is given twice");
		if (strcasecmp(key, "NodeName") == 0)
			node->names = value;
		else if (strcasecmp(key, "NodeHostname") == 0)
			node->hostnames = value;
		else if (strcasecmp(key, "NodeAddr") == 0)
			node->addresses = value;
		else if (strcasecmp(key, "State") == 0)
			node->state = value;
	}
	return 0;
}

static int append_entry(void *context, char *entry, struct error *err)
{
	host_list *list = context;
	struct host host;

	if (list->count == MOST_HOSTS)
		return error_set(err, STATUS_USAGE, "there can be at most %d servers", MOST_HOSTS);
	if (host_read(entry, &host, err))
		return -1;
	if (host.port)
		return error_set(err, STATUS_USAGE, "a Slurm node cannot have a port such as ':%u'",
				 host.port);
	*LIST_ADD(*list) = host;
	return 0;
}

static int expand_into(struct slurm_reader *reader, const char *text, host_list *list,
		       struct error *err)
{
	return hosts_expand(
		text, &(struct entry_sink){ append_entry, list, &reader->hosts->entries }, err);
}

static int pair_up(struct slurm_reader *reader, const host_list *names, const host_list *addresses,
		   struct error *err)
{
	/* Several nodes share one address where a host runs several slurmd. */
	if (addresses->count != names->count && addresses->count != 1)
		return error_set(err, STATUS_USAGE, "there are %zu addresses for %zu nodes",
				 addresses->count, names->count);
	for (size_t i = 0; i < names->count; i++) {
		if (hosts_find(&reader->names, &names->items[i]))
			continue;
		if (hosts_add(&reader->names, &names->items[i], err) ||
		    hosts_add(reader->hosts, &addresses->items[i % addresses->count], err))
			return -1;
	}
	return 0;
}

static int add_nodes(struct slurm_reader *reader, const struct node_line *node, struct error *err)
{
	const char *given = node->addresses ? node->addresses : node->hostnames;
	host_list names = { 0 }, addresses = { 0 };
	const bool failed = expand_into(reader, node->names, &names, err) ||
			    (given && expand_into(reader, given, &addresses, err)) ||
			    pair_up(reader, &names, given ? &addresses : &names, err);

	free(names.items);
	free(addresses.items);
	return failed ? -1 : 0;
}

static int read_nodes(struct slurm_reader *reader, char *line, struct error *err)
{
	struct node_line node = { 0 };
	bool is_future;

	if (read_node_line(line, &node, err))
		return -1;
	if (!node.names)
		return error_set(err, STATUS_USAGE, "NodeName has no value");
	is_future = node.state ? strcasecmp(node.state, "FUTURE") == 0 : reader->future_by_default;
	/* A node in the state FUTURE need not exist, and Slurm never contacts it. */
	if (strcasecmp(node.names, "DEFAULT") != 0)
		return is_future ? 0 : add_nodes(reader, &node, err);
	if (node.addresses || node.hostnames)
		return error_set(err, STATUS_USAGE,
				 "NodeName=DEFAULT takes no NodeAddr or NodeHostname");
	reader->future_by_default = is_future;
	return 0;
}

static int read_line(struct slurm_reader *reader, char *line, struct error *err)
{
	const char *key, *value;

	if (!*line)
		return 0;
	if (starts_with_key(line, "NodeName"))
		return read_nodes(reader, line, err);
	if (starts_with_key(line, "NodeAddr") || starts_with_key(line, "NodeHostname"))
		return error_set(err, STATUS_USAGE,
				 "NodeAddr and NodeHostname belong on the line of their NodeName");
	if (text_same_name(words_format("%.*s", (int)strcspn(line, BLANKS), line).text, "Include"))
		return error_set(err, STATUS_USAGE,
				 "cmstress does not follow Include, which may add nodes. Give the "
				 "file that lists them, or the output of \"sinfo -hN -o %%o\"");
	return read_pair(&line, &key, &value, err);
}

int hosts_read_slurm(struct hosts *hosts, const line_list *lines, struct error *err)
{
	struct slurm_reader reader = { .hosts = hosts };
	int failed = 0;

	for (size_t next = 0; next < lines->count && !failed;) {
		const size_t first = next;

		if (read_line(&reader, join_lines(lines, &next), err))
			failed = error_at_line(err, first);
	}
	hosts_free(&reader.names);
	return failed;
}
