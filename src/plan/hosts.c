// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/hosts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"

#define LONGEST_ENTRY 300
/* MPICH writes "host:4" for four processes, and no server would use such a port. */
#define LOWEST_PORT_IN_FILE 1024

static int split_port(char **name, char **port, struct error *err)
{
	char *colon = strchr(*name, ':'), *bracket = strchr(*name, ']');

	*port = NULL;
	if (**name == '[') {
		if (!bracket || (bracket[1] && bracket[1] != ':'))
			return error_set(err, STATUS_USAGE,
					 "'%s' is not [ADDRESS] or [ADDRESS]:PORT", *name);
		*port = bracket[1] ? bracket + 2 : NULL;
		*bracket = '\0';
		++*name;
	} else if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		*port = colon + 1;
	}
	return 0;
}

static int read_host(char *name, struct host *host, struct error *err)
{
	uint64_t number = 0;
	char *port;

	if (split_port(&name, &port, err))
		return -1;
	if (port && (!units_read_count(port, &number) || !number || number > UINT16_MAX))
		return error_set(err, STATUS_USAGE, "'%s' is not a port from 1 to 65535", port);
	if (!*name || strlen(name) >= sizeof(host->name))
		return error_set(err, STATUS_USAGE, "a host name is empty or over 255 bytes");
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-_:%", *at))
			return error_set(err, STATUS_USAGE, "'%s' is not a host name or an address",
					 name);
	text_copy(host->name, sizeof(host->name), name);
	host->port = (uint16_t)number;
	return 0;
}

static int append(struct hosts *hosts, const struct host *host, struct error *err)
{
	struct host *list;

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->list[i].port == host->port &&
		    strcasecmp(hosts->list[i].name, host->name) == 0)
			return 0;
	if (hosts->count == MOST_HOSTS)
		return error_set(err, STATUS_USAGE, "there can be at most %d servers", MOST_HOSTS);
	list = reallocarray(hosts->list, hosts->count + 1, sizeof(*list));
	if (!list)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	hosts->list = list;
	list[hosts->count++] = *host;
	return 0;
}

static int add_entry(struct hosts *hosts, const char *text, size_t length, bool in_file,
		     struct error *err)
{
	char entry[LONGEST_ENTRY + 1] = "";
	struct host host = { 0 };

	if (length > LONGEST_ENTRY)
		return error_set(err, STATUS_USAGE, "a host name is over 255 bytes");
	memcpy(entry, text, length);
	if (read_host(text_trim(entry), &host, err))
		return -1;
	if (in_file && host.port < LOWEST_PORT_IN_FILE)
		host.port = 0;
	return append(hosts, &host, err);
}

int hosts_add_list(void *field, const char *text, struct error *err)
{
	for (;; text++) {
		const size_t length = strcspn(text, ",");

		if (add_entry(field, text, length, false, err))
			return -1;
		text += length;
		if (!*text)
			return 0;
	}
}

int hosts_add_file_text(struct hosts *hosts, const char *text, size_t length, struct error *err)
{
	const size_t before = hosts->count;

	if (strlen(text) != length)
		return error_set(err, STATUS_USAGE,
				 "it holds NUL bytes: save it as UTF-8, not UTF-16");
	text = text_skip_bom(text);
	for (unsigned int line = 1; *text; line++) {
		size_t entry;

		text += strspn(text, " \t");
		entry = strcspn(text, " \t#\r\n");
		if (entry && add_entry(hosts, text, entry, true, err))
			return error_prefix(err, words_format("line %u", line).text);
		text += strcspn(text, "\r\n");
		text += strncmp(text, "\r\n", 2) == 0 ? 2 : !!*text;
	}
	return hosts->count > before || before ? 0 :
						 error_set(err, STATUS_USAGE, "it names no host");
}

void hosts_free(struct hosts *hosts)
{
	free(hosts->list);
	*hosts = (struct hosts){ 0 };
}
