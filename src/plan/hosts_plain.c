// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Files whose lines each start with a host: plain lists, MPI hostfiles and /etc/hosts. */
#include <ctype.h>
#include <string.h>

#include "plan/hosts_formats.h"
#include "plan/hosts_range.h"

/* MPICH writes "host:4" for four processes, and no server would use such a port. */
#define LOWEST_PORT 1024

struct plain_reader {
	struct hosts *hosts;
	struct hosts ipv4_names, ipv6_names; /* the canonical names of /etc/hosts */
};

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static int add_entry(void *hosts, char *entry, struct error *err)
{
	struct host host;

	if (host_read(entry, &host, err))
		return -1;
	/* The resolver would take the 4 of "node1,4" for the address 0.0.0.4. */
	if (is_number(host.name))
		return error_set(err, STATUS_USAGE, "'%s' is a number, not a host", host.name);
	if (host.port < LOWEST_PORT)
		host.port = 0;
	return hosts_add(hosts, &host, err);
}

static int add_list(struct hosts *hosts, const char *list, struct error *err)
{
	return hosts_expand(list, &(struct entry_sink){ add_entry, hosts, &hosts->entries }, err);
}

/* Cuts the comment off @line, and closes the gaps in "a, b" and "slots = 4". */
static void tidy(char *line)
{
	/* Only the first word is a list, so a later comma must not hide the host after it. */
	const char *joiners = ",=";
	char *to = line;

	for (const char *at = line; *at && *at != '#';) {
		const size_t blanks = strspn(at, BLANKS);

		if (*at == ';' && (to == line || to[-1] == ' '))
			break;
		if (!blanks) {
			*to++ = *at++;
			continue;
		}
		at += blanks;
		if (to > line && !strchr(joiners, to[-1]) && !strchr(joiners, *at)) {
			*to++ = ' ';
			joiners = "=";
		}
	}
	*to = '\0';
}

/* /etc/hosts also names loopback addresses and multicast groups, and blocks names with 0.0.0.0. */
static bool is_server_address(int family, const struct in6_addr *address)
{
	const uint8_t *bytes = address->s6_addr;

	if (family == AF_INET)
		return bytes[0] && bytes[0] != IN_LOOPBACKNET && bytes[0] < 224;
	/* Debian lists fe00::0 as ip6-localnet. */
	return !IN6_IS_ADDR_UNSPECIFIED(address) && !IN6_IS_ADDR_LOOPBACK(address) &&
	       !IN6_IS_ADDR_MULTICAST(address) && (bytes[0] != 0xfe || bytes[1]);
}

static bool is_address(const char *word)
{
	struct in6_addr address;

	return host_address_family(word, &address) != AF_UNSPEC;
}

static int refuse_word(const char *word, struct error *err)
{
	return error_set(err, STATUS_USAGE,
			 "'%.60s' follows a host, and could be another host. Give one host on each "
			 "line, or put commas between them",
			 word);
}

static int read_etc_hosts_line(struct plain_reader *reader, const char *first, const char *name,
			       char *aliases, struct error *err)
{
	struct in6_addr address;
	const int family = host_address_family(first, &address);
	struct hosts *own = family == AF_INET ? &reader->ipv4_names : &reader->ipv6_names;
	const struct hosts *other = family == AF_INET ? &reader->ipv6_names : &reader->ipv4_names;
	struct host canonical = { .port = 0 };

	for (const char *word = name; word; word = strsep(&aliases, " "))
		if (is_address(word))
			return refuse_word(word, err);
	text_copy(canonical.name, sizeof(canonical.name), name);
	/* macOS gives localhost a link-local address. A host with both families is one server. */
	if (!is_server_address(family, &address) || text_same_name(name, "localhost") ||
	    hosts_find(other, &canonical))
		return 0;
	return add_list(reader->hosts, first, err) ? -1 : hosts_add(own, &canonical, err);
}

/* A count of processes, or a setting such as "slots=4". */
static bool is_mpi_word(const char *word)
{
	return is_number(word) || (isalpha((unsigned char)*word) && strchr(word, '='));
}

static int read_line(struct plain_reader *reader, char *line, struct error *err)
{
	const char *first, *second;

	tidy(line);
	first = strsep(&line, " ");
	second = strsep(&line, " ");
	if (!*first)
		return 0;
	if (second && *second && !is_mpi_word(second) && is_address(first))
		return read_etc_hosts_line(reader, first, second, line, err);
	if (add_list(reader->hosts, first, err))
		return -1;
	for (const char *word = second; word && *word; word = strsep(&line, " ")) {
		/* Grid Engine's hostfile goes on with "queue@host" and a range of processors. */
		if (is_number(second) && strchr(word, '@'))
			break;
		if (!is_mpi_word(word))
			return refuse_word(word, err);
	}
	return 0;
}

int hosts_read_plain(struct hosts *hosts, const line_list *lines, struct error *err)
{
	struct plain_reader reader = { .hosts = hosts };
	int failed = 0;

	for (size_t i = 0; i < lines->count && !failed; i++)
		if (read_line(&reader, lines->items[i], err))
			failed = error_at_line(err, i);
	hosts_free(&reader.ipv4_names);
	hosts_free(&reader.ipv6_names);
	return failed;
}
