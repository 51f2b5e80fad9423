// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/hosts_range.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/hosts.h"

#define LONGEST_ENTRY 4096
#define LONGEST_NAME 300
/* A repeated host is stored once but still takes time to read, and ranges can make very many. */
#define MOST_ENTRIES 1000000
#define MOST_DIGITS 9

struct range {
	unsigned long first, last, stride;
	int width;
	bool is_letters;
};

static bool read_number(const char **at, unsigned long *number)
{
	const size_t digits = strspn(*at, "0123456789");

	*number = strtoul(*at, NULL, 10);
	*at += digits;
	return digits && digits <= MOST_DIGITS;
}

/* Ansible's "a:f". Both letters must have the same case. */
static bool read_letters(const char **at, struct range *range)
{
	const unsigned char *text = (const unsigned char *)*at;

	if (text[1] != ':' || !(islower(text[0]) ? islower(text[2]) : isupper(text[2])))
		return false;
	range->first = text[0];
	range->last = text[2];
	range->is_letters = true;
	*at += 3;
	return true;
}

/* "07", Slurm's "01-04", or Ansible's "01:04" and ":4", which starts at 0. */
static bool read_numbers(const char **at, struct range *range)
{
	const char *start = *at;

	if (**at != ':' && !read_number(at, &range->first))
		return false;
	range->width = (int)(*at - start);
	range->last = range->first;
	if (**at != '-' && **at != ':')
		return true;
	++*at;
	return read_number(at, &range->last);
}

/* Leaves *@at on the comma or bracket after the range. */
static bool read_range(const char **at, struct range *range)
{
	*range = (struct range){ .stride = 1 };
	if (!(isalpha((unsigned char)**at) ? read_letters(at, range) : read_numbers(at, range)))
		return false;
	if (**at == ':') {
		++*at;
		if (!read_number(at, &range->stride))
			return false;
	}
	return range->stride && range->first <= range->last && (**at == ',' || **at == ']');
}

static int write_member(char *to, const struct range *range, unsigned long member)
{
	if (range->is_letters)
		return snprintf(to, MOST_DIGITS + 1, "%c", (int)member);
	return snprintf(to, MOST_DIGITS + 1, "%0*lu", range->width, member);
}

/* In "[::1]" and "[::1]:7000" the brackets hold an address, and in "[1:4]-ib" a range. */
static bool starts_with_address(const char *entry)
{
	const char *bracket = strchr(entry, ']');

	return *entry == '[' && (!bracket || !bracket[1] || bracket[1] == ':');
}

static int give(const struct entry_sink *sink, const char *name, struct error *err)
{
	char entry[LONGEST_NAME];

	if (++*sink->entries > MOST_ENTRIES)
		return error_set(err, STATUS_USAGE,
				 "there can be at most %d entries, counting repeats", MOST_ENTRIES);
	return sink->take(sink->context, memcpy(entry, name, strlen(name) + 1), err);
}

/* Gives every name that starts with the @length bytes in @name and goes on as @rest says. */
// NOLINTNEXTLINE(misc-no-recursion): each level adds a character to a name of limited length
static int expand(const struct entry_sink *sink, char name[LONGEST_NAME], size_t length,
		  const char *rest, struct error *err)
{
	const size_t skipped = !length && starts_with_address(rest);
	const size_t plain = skipped + strcspn(rest + skipped, "[");
	const char *at = rest + plain, *after = strchr(at, ']');

	if (length + plain + MOST_DIGITS >= LONGEST_NAME)
		return error_set(err, STATUS_USAGE, "a host name is longer than 255 bytes");
	memcpy(name + length, rest, plain);
	length += plain;
	name[length] = '\0';
	if (!*at)
		return give(sink, name, err);
	while (*at++ != ']') {
		struct range range;

		if (!after || !read_range(&at, &range))
			return error_set(
				err, STATUS_USAGE,
				"'%.60s' is not a rising range such as [01-04,07] or [a:f]",
				rest + plain);
		if ((range.last - range.first) / range.stride >= MOST_HOSTS)
			return error_set(err, STATUS_USAGE, "a range can name at most %d servers",
					 MOST_HOSTS);
		for (unsigned long i = range.first; i <= range.last; i += range.stride) {
			const int added = write_member(name + length, &range, i);

			if (expand(sink, name, length + (size_t)added, after + 1, err))
				return -1;
		}
	}
	return 0;
}

static int expand_entry(const struct entry_sink *sink, const char *text, size_t length,
			struct error *err)
{
	char entry[LONGEST_ENTRY + 1], name[LONGEST_NAME], *host;

	if (length > LONGEST_ENTRY)
		return error_set(err, STATUS_USAGE, "an entry is longer than %d bytes",
				 LONGEST_ENTRY);
	memcpy(entry, text, length);
	entry[length] = '\0';
	/* The user before an '@' is for ssh. */
	host = strrchr(entry, '@');
	return expand(sink, name, 0, text_trim(host ? host + 1 : entry), err);
}

int hosts_expand(const char *list, const struct entry_sink *sink, struct error *err)
{
	bool in_brackets = false;
	const char *start = list;

	for (const char *at = list; *at; at++) {
		if (*at == '[' || *at == ']')
			in_brackets = *at == '[';
		if (*at != ',' || in_brackets)
			continue;
		if (expand_entry(sink, start, (size_t)(at - start), err))
			return -1;
		start = at + 1;
	}
	return expand_entry(sink, start, strlen(start), err);
}
