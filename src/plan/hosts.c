// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/units.h"
#include "plan/hosts_range.h"

int host_address_family(const char *name, struct in6_addr *address)
{
	const struct words bare = words_format("%.*s", (int)strcspn(name, "%"), name);

	if (inet_pton(AF_INET6, bare.text, address) == 1)
		return AF_INET6;
	return inet_pton(AF_INET, name, address) == 1 ? AF_INET : AF_UNSPEC;
}

int host_split_port(char **entry, uint16_t *port, struct error *err)
{
	char *colon = strchr(*entry, ':'), *bracket = strchr(*entry, ']');
	const char *digits = NULL;
	uint64_t number = 0;

	if (**entry == '[') {
		if (!bracket || (bracket[1] && bracket[1] != ':'))
			return error_set(err, STATUS_USAGE,
					 "'%s' is not [ADDRESS] or [ADDRESS]:PORT", *entry);
		digits = bracket[1] ? bracket + 2 : NULL;
		*bracket = '\0';
		++*entry;
	} else if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		digits = colon + 1;
	}
	if (digits && (!units_read_count(digits, &number) || !number || number > UINT16_MAX))
		return error_set(err, STATUS_USAGE, "'%s' is not a port from 1 to 65535", digits);
	*port = (uint16_t)number;
	return 0;
}

static bool is_name_or_address(const char *name)
{
	struct in6_addr address;

	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-_:%", *at))
			return false;
	if (*name == '-')
		return false;
	return !strchr(name, ':') || host_address_family(name, &address) == AF_INET6;
}

int host_read(char *entry, struct host *host, struct error *err)
{
	*host = (struct host){ .port = 0 };
	if (host_split_port(&entry, &host->port, err))
		return -1;
	if (!*entry || strlen(entry) >= sizeof(host->name))
		return error_set(err, STATUS_USAGE,
				 "a host name is empty or longer than 255 bytes");
	if (!is_name_or_address(entry))
		return error_set(err, STATUS_USAGE, "'%s' is not a host name or an address", entry);
	text_copy(host->name, sizeof(host->name), entry);
	return 0;
}

static int compare_hosts(const void *a, const void *b)
{
	const struct host *left = a, *right = b;
	const int order = strcasecmp(left->name, right->name);

	return order ? order : compare_u64(left->port, right->port);
}

const struct host *hosts_find(const struct hosts *hosts, const struct host *host)
{
	struct host *const *found = tfind(host, &hosts->known, compare_hosts);

	return found ? *found : NULL;
}

int hosts_add(struct hosts *hosts, const struct host *host, struct error *err)
{
	if (hosts_find(hosts, host))
		return 0;
	if (hosts->count == MOST_HOSTS)
		return error_set(err, STATUS_USAGE, "there can be at most %d servers", MOST_HOSTS);
	/* The list has its full size from the start, since the tree points into it. */
	if (!hosts->list)
		hosts->list = memory_new(MOST_HOSTS, sizeof(*host));
	hosts->list[hosts->count] = *host;
	memory_check(tsearch(&hosts->list[hosts->count++], &hosts->known, compare_hosts));
	return 0;
}

static int add_entry(void *hosts, char *entry, struct error *err)
{
	struct host host;

	return host_read(entry, &host, err) ? -1 : hosts_add(hosts, &host, err);
}

int hosts_add_list(void *field, const char *text, struct error *err)
{
	struct hosts *hosts = field;

	return hosts_expand(text, &(struct entry_sink){ add_entry, hosts, &hosts->entries }, err);
}

char *host_entry(const struct host *host)
{
	if (!host->port)
		return memory_format("%s", host->name);
	return memory_format(strchr(host->name, ':') ? "[%s]:%u" : "%s:%u", host->name, host->port);
}

struct words host_title(const struct host *host)
{
	struct words title;
	char *whole;

	if (host->label[0])
		return words_format("%s", host->label);
	whole = host_entry(host);
	/* Results and metrics tell servers apart by title, so one that is cut ends in a hash. */
	if (strlen(whole) < sizeof(title.text))
		title = words_format("%s", whole);
	else
		title = words_format("%.72s...%016" PRIx64, whole, text_hash(whole));
	free(whole);
	return title;
}

static void keep_node(void *host)
{
	/* The tree only points into the list. */
}

void hosts_free(struct hosts *hosts)
{
	tdestroy(hosts->known, keep_node);
	free(hosts->list);
	*hosts = (struct hosts){ 0 };
}
