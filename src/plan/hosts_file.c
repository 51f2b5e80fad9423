// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The forms in which people keep lists of hosts, told apart line by line. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "plan/hosts.h"

#define BLANKS " \t"

/* The kind of section that is being read, if the file is an Ansible inventory. */
enum section { SECTION_NONE, SECTION_HOSTS, SECTION_OTHER };

static bool ends_with(const char *text, const char *end)
{
	const size_t length = strlen(text);

	return length >= strlen(end) && strcasecmp(text + length - strlen(end), end) == 0;
}

static bool is_address(const char *text)
{
	struct in6_addr address;

	return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

static bool is_heading(const char *word)
{
	return *word == '[' && ends_with(word, "]") &&
	       !is_address(words_format("%.*s", (int)strcspn(word + 1, "%]"), word + 1).text);
}

/* /etc/hosts names this host's loopback and multicast groups too. */
static bool names_no_server(const char *address, const char *next)
{
	struct in6_addr v6;

	if (!next || strchr(next, '=') || !next[strspn(next, "0123456789")] || !is_address(address))
		return false;
	if (inet_pton(AF_INET6, address, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_MULTICAST(&v6) ||
		       (v6.s6_addr[0] == 0xfe && !v6.s6_addr[1]);
	return strncmp(address, "127.", 4) == 0 || strcmp(address, "255.255.255.255") == 0;
}

/* The address among a host's variables, or NULL. */
static char *inventory_address(char *word, char **rest)
{
	static const char key[] = "ansible_host=";

	for (; word; word = strtok_r(NULL, BLANKS, rest)) {
		if (strncasecmp(word, key, strlen(key)) != 0)
			continue;
		word += strlen(key);
		word += strspn(word, "\"'");
		word[strcspn(word, "\"'")] = '\0';
		return word;
	}
	return NULL;
}

static int read_line(struct hosts *hosts, char *line, enum section *section, struct error *err)
{
	char *rest, *first = strtok_r(line, BLANKS, &rest), *second;
	const char *address;

	if (!first || *first == ';')
		return 0;
	if (is_heading(first)) {
		*section = ends_with(first, ":vars]") || ends_with(first, ":children]") ?
				   SECTION_OTHER :
				   SECTION_HOSTS;
		return 0;
	}
	second = strtok_r(NULL, BLANKS, &rest);
	if (*section == SECTION_OTHER || names_no_server(first, second))
		return 0;
	if (*first == '-' || (ends_with(first, ":") && !is_address(first)))
		return error_set(err, STATUS_USAGE,
				 "this looks like YAML: give an inventory in INI form, or one host "
				 "on each line");
	address = inventory_address(second, &rest);
	if (address && strchr(first, '['))
		return error_set(err, STATUS_USAGE,
				 "a range of hosts cannot share one ansible_host");
	if (!address)
		address = first;
	return hosts_add_entries(hosts, address, strlen(address),
				 *section == SECTION_HOSTS ? COLON_IS_UNCLEAR : COLON_MAY_COUNT,
				 err);
}

static int read_lines(struct hosts *hosts, char *text, struct error *err)
{
	enum section section = SECTION_NONE;

	for (unsigned int number = 1; *text; number++) {
		char *line = text;

		text += strcspn(text, "\r\n");
		text += strncmp(text, "\r\n", 2) == 0 ? 2 : !!*text;
		line[strcspn(line, "#\r\n")] = '\0';
		if (read_line(hosts, line, &section, err))
			return error_prefix(err, words_format("line %u", number).text);
	}
	return hosts->count ? 0 : error_set(err, STATUS_USAGE, "it names no host");
}

int hosts_add_file_text(struct hosts *hosts, const char *text, size_t length, struct error *err)
{
	char *copy;
	int failed;

	if (strlen(text) != length)
		return error_set(err, STATUS_USAGE,
				 "it holds NUL bytes: save it as UTF-8, not UTF-16");
	copy = memory_check(strdup(text_skip_bom(text)));
	failed = read_lines(hosts, copy, err);
	free(copy);
	return failed;
}
