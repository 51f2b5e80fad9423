// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The hosts of an Ansible inventory in INI form, each by the address at which Ansible would reach
 * it. Any mention of a host may set its address, so the servers are known only at the end.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "plan/hosts_formats.h"
#include "plan/hosts_range.h"

enum section { SECTION_HOSTS, SECTION_VARS, SECTION_CHILDREN };

/* Text from the file, with the index of its line. */
struct mention {
	char *text;
	size_t line;
};

/* A variable that is not set has no text. */
struct host_variables {
	struct mention host, ssh_host, port;
};

struct inventory_host {
	struct mention name;
	struct host_variables variables;
	uint16_t colon_port; /* from "name:2222" */
	size_t colon_line;
};

typedef LIST_OF(struct mention) mention_list;

struct inventory {
	struct hosts *servers;
	LIST_OF(void *)
	hosts; /* each a struct inventory_host, in the order of their first mention */
	void *by_name; /* a tsearch(3) tree, which owns the hosts */
	mention_list groups, children;
	enum section section;
	size_t line;
	struct host_variables on_line;
	size_t hosts_on_line;
};

/* Brackets also enclose an address, as in "[::1]", and a range, as in "[1:4]-ib". */
static bool is_heading(const char *line)
{
	const size_t length = strcspn(line, "]");
	struct in6_addr address;

	return *line == '[' && line[length] && strchr(BLANKS "#", line[length + 1]) &&
	       host_address_family(words_format("%.*s", (int)length - 1, line + 1).text,
				   &address) == AF_UNSPEC;
}

/* Cuts a word off the front of *@rest by a shell's rules. *@word is NULL after the last one. */
static int read_word(char **rest, char **word, struct error *err)
{
	char *at = *rest + strspn(*rest, BLANKS), *to = at;
	char quote = '\0';

	*word = *at && *at != '#' ? at : NULL;
	for (; *at && (quote || !strchr(BLANKS "#", *at)); at++) {
		if (*at == quote) {
			quote = '\0';
		} else if (!quote && strchr("\"'", *at)) {
			quote = *at;
		} else if (*at == '\\' && (!quote || (quote == '"' && strchr("\"\\", at[1])))) {
			if (!*++at)
				return error_set(err, STATUS_USAGE,
						 "a line of an inventory cannot be continued with "
						 "a backslash");
			*to++ = *at;
		} else {
			*to++ = *at;
		}
	}
	if (quote)
		return error_set(err, STATUS_USAGE, "a quotation mark is not closed");
	*rest = *at && *at != '#' ? at + 1 : to;
	*to = '\0';
	return 0;
}

/* An inventory need have no heading, and then only a variable such as ansible_host shows it. */
static bool sets_ansible_variable(const char *line)
{
	char *copy = memory_check(strdup(line)), *rest = copy, *word;
	bool found = false, is_readable = true;
	struct error ignored;

	while (!found && is_readable) {
		is_readable = !read_word(&rest, &word, &ignored);
		if (!word)
			break;
		found = strncmp(word, "ansible_", strlen("ansible_")) == 0 &&
			(strchr(word, '=') || rest[strspn(rest, BLANKS)] == '=');
	}
	free(copy);
	return found;
}

bool hosts_is_ansible_line(const char *line)
{
	return *line != ';' && (is_heading(line) || sets_ansible_variable(line));
}

static int read_heading(struct inventory *inventory, char *line, struct error *err)
{
	char *rest = line + 1, *kind = strsep(&rest, "]"), *group = strsep(&kind, ":");

	rest = text_trim(rest);
	if (!*group || strpbrk(group, BLANKS) || (*rest && *rest != '#'))
		return error_set(
			err, STATUS_USAGE,
			"a heading must be one group's name in brackets, on a line of its own");
	if (!kind || strcmp(kind, "hosts") == 0)
		inventory->section = SECTION_HOSTS;
	else if (strcmp(kind, "vars") == 0)
		inventory->section = SECTION_VARS;
	else if (strcmp(kind, "children") == 0)
		inventory->section = SECTION_CHILDREN;
	else
		return error_set(err, STATUS_USAGE, "':%.60s' is not :vars or :children", kind);
	if (inventory->section != SECTION_VARS)
		*LIST_ADD(inventory->groups) = (struct mention){ group, inventory->line };
	return 0;
}

/* The member of @variables that @key sets, or NULL. */
static struct mention *variable_of(struct host_variables *variables, const char *key)
{
	if (strcmp(key, "ansible_host") == 0)
		return &variables->host;
	if (strcmp(key, "ansible_ssh_host") == 0)
		return &variables->ssh_host;
	if (strcmp(key, "ansible_port") == 0 || strcmp(key, "ansible_ssh_port") == 0)
		return &variables->port;
	return NULL;
}

/* Ansible's SSH connection prefers the older name to ansible_host. */
static const struct mention *address_among(const struct host_variables *variables)
{
	if (variables->ssh_host.text)
		return &variables->ssh_host;
	return variables->host.text ? &variables->host : NULL;
}

static int read_group_variable(char *line, struct error *err)
{
	const char *key = text_trim(strsep(&line, "="));
	struct host_variables variables = { 0 };
	const struct mention *variable = variable_of(&variables, key);

	/* A host that was added at the end of the file can land here. */
	if (!line || strpbrk(key, BLANKS))
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is under a :vars heading, but is not key=value", key);
	if (variable && variable != &variables.port)
		return error_set(err, STATUS_USAGE,
				 "%s is not supported for a group: set it for each host", key);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	const struct inventory_host *left = a, *right = b;

	return strcmp(left->name.text, right->name.text);
}

static void free_host(void *host)
{
	free(((struct inventory_host *)host)->name.text);
	free(host);
}

/* Returns NULL if the host is new and the inventory is full. */
static struct inventory_host *find_or_add(struct inventory *inventory, char *name)
{
	const struct inventory_host key = { .name.text = name };
	struct inventory_host *const *found = tfind(&key, &inventory->by_name, compare_names);
	struct inventory_host *host;

	if (found)
		return *found;
	if (inventory->hosts.count == MOST_HOSTS)
		return NULL;
	host = memory_new(1, sizeof(*host));
	host->name = (struct mention){ memory_check(strdup(name)), inventory->line };
	*LIST_ADD(inventory->hosts) = host;
	memory_check(tsearch(host, &inventory->by_name, compare_names));
	return host;
}

static void override(struct mention *old, const struct mention *later)
{
	if (later->text)
		*old = *later;
}

static int mention_host(void *context, char *entry, struct error *err)
{
	struct inventory *inventory = context;
	struct inventory_host *host;
	uint16_t port;

	if (inventory->hosts_on_line++ && address_among(&inventory->on_line))
		return error_set(err, STATUS_USAGE,
				 "a range of hosts cannot share one ansible_host");
	if (host_split_port(&entry, &port, err))
		return -1;
	host = find_or_add(inventory, entry);
	if (!host)
		return error_set(err, STATUS_USAGE, "there can be at most %d servers", MOST_HOSTS);
	if (port) {
		host->colon_port = port;
		host->colon_line = inventory->line;
	}
	override(&host->variables.host, &inventory->on_line.host);
	override(&host->variables.ssh_host, &inventory->on_line.ssh_host);
	override(&host->variables.port, &inventory->on_line.port);
	return 0;
}

static int read_host_line(struct inventory *inventory, char *line, struct error *err)
{
	const struct entry_sink sink = { mention_host, inventory, &inventory->servers->entries };
	char *pattern;

	inventory->on_line = (struct host_variables){ 0 };
	inventory->hosts_on_line = 0;
	if (read_word(&line, &pattern, err))
		return -1;
	for (;;) {
		struct mention *variable;
		const char *key;
		char *word;

		if (read_word(&line, &word, err))
			return -1;
		if (!word)
			return hosts_expand(pattern, &sink, err);
		key = strsep(&word, "=");
		if (!word || !*key)
			return error_set(err, STATUS_USAGE,
					 "'%.60s' is not key=value: an inventory has one host on "
					 "each line",
					 word ? "=" : key);
		variable = variable_of(&inventory->on_line, key);
		if (variable)
			*variable = (struct mention){ word, inventory->line };
	}
}

static int read_line(struct inventory *inventory, char *line, struct error *err)
{
	if (!*line || *line == '#' || *line == ';')
		return 0;
	if (is_heading(line))
		return read_heading(inventory, line, err);
	if (inventory->section == SECTION_HOSTS)
		return read_host_line(inventory, line, err);
	if (inventory->section == SECTION_VARS)
		return read_group_variable(line, err);
	*LIST_ADD(inventory->children) =
		(struct mention){ text_trim(strsep(&line, "#")), inventory->line };
	return 0;
}

static int compare_mentions(const void *a, const void *b)
{
	return strcmp(((const struct mention *)a)->text, ((const struct mention *)b)->text);
}

/* A host that was put under a :children heading would otherwise be lost without a word. */
static int check_children(struct inventory *inventory, struct error *err)
{
	LIST_SORT(inventory->groups, compare_mentions);
	EACH(child, inventory->children) {
		if (strcmp(child->text, "ungrouped") == 0 ||
		    bsearch(child, inventory->groups.items, inventory->groups.count, sizeof(*child),
			    compare_mentions))
			continue;
		error_set(err, STATUS_USAGE,
			  "'%.60s' is under a :children heading, but this file has no such group",
			  child->text);
		return error_at_line(err, child->line);
	}
	return 0;
}

static int refuse_port(uint16_t port, struct error *err)
{
	return error_set(err, STATUS_USAGE,
			 "in an inventory, ':%u' could be the port of SSH or of cmstress. Write "
			 "ansible_port=%u for SSH, and give cmstress's port with -p",
			 port, port);
}

static int read_address(const char *text, struct host *server, struct error *err)
{
	const char *user_end = strrchr(text, '@');
	char *copy;
	int failed;

	if (strstr(text, "{{") || strstr(text, "{%"))
		return error_set(err, STATUS_USAGE,
				 "'%.60s' is a template: give the address itself", text);
	copy = memory_check(strdup(user_end ? user_end + 1 : text));
	failed = host_read(copy, server, err);
	free(copy);
	return !failed && server->port ? refuse_port(server->port, err) : failed;
}

static unsigned long ssh_port(const struct inventory_host *host)
{
	if (host->variables.port.text)
		return strtoul(host->variables.port.text, NULL, 10);
	return host->colon_port ? host->colon_port : 22;
}

/* @owners has the first host that gave each server. */
static int add_server(struct hosts *servers, const struct inventory_host *host,
		      struct inventory_host *owners, struct error *err)
{
	const struct mention *given = address_among(&host->variables);
	const struct mention *address = given ? given : &host->name;
	struct host server = { .port = 0 };
	const struct host *same;

	if (!given && host->colon_port) {
		refuse_port(host->colon_port, err);
		return error_at_line(err, host->colon_line);
	}
	if (read_address(address->text, &server, err))
		return error_at_line(err, address->line);
	same = hosts_find(servers, &server);
	if (!same) {
		owners[servers->count] = *host;
		return hosts_add(servers, &server, err);
	}
	if (ssh_port(&owners[same - servers->list]) == ssh_port(host))
		return 0;
	error_set(err, STATUS_USAGE,
		  "%.60s and %.60s differ only in SSH's port, so they would be one server",
		  owners[same - servers->list].name.text, host->name.text);
	return error_at_line(err, address->line);
}

int hosts_read_ansible(struct hosts *hosts, const line_list *lines, struct error *err)
{
	struct inventory inventory = { .servers = hosts };
	struct inventory_host *owners = memory_new(MOST_HOSTS, sizeof(*owners));
	int failed = 0;

	for (; inventory.line < lines->count && !failed; inventory.line++)
		if (read_line(&inventory, text_trim(lines->items[inventory.line]), err))
			failed = error_at_line(err, inventory.line);
	if (!failed)
		failed = check_children(&inventory, err);
	for (size_t i = 0; i < inventory.hosts.count && !failed; i++)
		failed = add_server(hosts, inventory.hosts.items[i], owners, err);
	tdestroy(inventory.by_name, free_host);
	free(inventory.hosts.items);
	free(inventory.groups.items);
	free(inventory.children.items);
	free(owners);
	return failed;
}
