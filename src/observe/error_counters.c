// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/error_counters.h"

#include <inttypes.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/system.h"
#include "os/wildcard.h"

/* Every driver names its counters in its own way, so they are chosen by a part of the name. */
static const char *const trouble_words[] = { "err",	 "drop",    "discard", "retr",	 "seq",
					     "rnr",	 "timeout", "dup",     "out_of", "cnp",
					     "ecn_mark", "downed",  "pause",   NULL };

/* As nstat names them. Any that begins with "Xfrm" counts too, since all of those are errors. */
static const char *const stack_counters[] = { "IpInHdrErrors",
					      "IpInAddrErrors",
					      "IpInDiscards",
					      "IpOutDiscards",
					      "IpOutNoRoutes",
					      "IpFragFails",
					      "IpExtInNoRoutes",
					      "IpExtInCsumErrors",
					      "IpExtInTruncatedPkts",
					      "IcmpInDestUnreachs",
					      "IcmpInTimeExcds",
					      "UdpInErrors",
					      "UdpNoPorts",
					      "TcpRetransSegs",
					      "TcpExtIPReversePathFilter",
					      "TcpExtListenDrops",
					      "Ip6InHdrErrors",
					      "Ip6InAddrErrors",
					      "Ip6InDiscards",
					      "Ip6OutDiscards",
					      "Ip6InNoRoutes",
					      "Ip6OutNoRoutes",
					      "Icmp6InDestUnreachs",
					      "Icmp6InPktTooBigs",
					      "Icmp6InTimeExcds",
					      "Udp6InErrors",
					      "Udp6NoPorts",
					      NULL };

static bool counts_trouble(const char *name)
{
	for (const char *const *word = trouble_words; *word; word++)
		if (strcasestr(name, *word))
			return true;
	return false;
}

static void add(counter_readings *readings, struct words name, uint64_t value)
{
	if (value != UNSET)
		*LIST_ADD(*readings) = (struct counter_reading){ name, value };
}

static void read_files(counter_readings *readings, const char *owner, struct pathname pattern)
{
	wildcard_matches files = wildcard_find(pattern.text);

	for (size_t i = 0; i < files.count; i++) {
		const char *name = basename(files.items[i]);

		if (counts_trouble(name))
			add(readings, words_format("%s %s", owner, name),
			    system_read_number(files.items[i]));
	}
	wildcard_free(&files);
}

void error_counters_read_port(counter_readings *readings, const struct device_facts *device)
{
	read_files(readings, device->name,
		   pathname_format("/sys/class/infiniband/%s/ports/%" PRIu64 "/*counters/*",
				   device->name, device->port));
}

uint64_t error_counters_read_one(const struct device_facts *device, const char *name)
{
	return system_read_number(pathname_format("/sys/class/infiniband/%s/ports/%" PRIu64
						  "/hw_counters/%s",
						  device->name, device->port, name)
					  .text);
}

static bool ask_ethtool(const char *interface, void *command)
{
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_data = command };
	bool answered;

	if (fd < 0)
		return false;
	text_copy(request.ifr_name, sizeof(request.ifr_name), interface);
	answered = !ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
	return answered;
}

/* An adapter's RoCE traffic bypasses the interface, and shows only in what "ethtool -S" lists. */
static void read_driver_counters(counter_readings *readings, const char *interface)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
	size_t room;

	if (!ask_ethtool(interface, &driver) || !driver.n_stats)
		return;
	/* The kernel writes as many as the driver has by then, whatever room we name. */
	room = 4 * (size_t)driver.n_stats;
	names = memory_new(1, sizeof(*names) + room * ETH_GSTRING_LEN);
	values = memory_new(1, sizeof(*values) + room * sizeof(values->data[0]));
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	values->cmd = ETHTOOL_GSTATS;
	if (!ask_ethtool(interface, names) || !ask_ethtool(interface, values) ||
	    names->len != values->n_stats)
		values->n_stats = 0;
	for (size_t i = 0; i < values->n_stats; i++) {
		const struct words name = words_format(
			"%.*s", ETH_GSTRING_LEN, (const char *)names->data + i * ETH_GSTRING_LEN);

		if (counts_trouble(name.text))
			add(readings, words_format("%s ethtool %s", interface, name.text),
			    values->data[i]);
	}
	free(names);
	free(values);
}

void error_counters_read_interface(counter_readings *readings, const char *interface)
{
	read_files(readings, interface,
		   pathname_format("/sys/class/net/%s/statistics/*", interface));
	read_driver_counters(readings, interface);
}

/* The kernel has hundreds of counters, and text_find() is slow to fold the case of each name. */
static void add_if_listed(counter_readings *readings, struct words name, const char *value)
{
	const char *const *listed = stack_counters;

	while (*listed && strcmp(*listed, name.text) != 0)
		listed++;
	if (*listed || strncmp(name.text, "Xfrm", 4) == 0)
		add(readings, name, strtoull(value, NULL, 10));
}

static char *read_proc(const char *name)
{
	struct error ignored;
	size_t length;

	return system_read_file(pathname_format("/proc/net/%s", name).text, 1 << 20, &length,
				&ignored);
}

/* Reads pairs of lines such as "Ip: InDiscards OutDiscards" and "Ip: 0 4". */
static void read_line_pairs(counter_readings *readings, const char *file)
{
	char *text = read_proc(file), *rest = text;

	while (rest) {
		char *names = strsep(&rest, "\n"), *values = strsep(&rest, "\n");
		const char *group = strsep(&names, ":");

		strsep(&values, ":");
		while (names && values) {
			const char *name = strsep(&names, " "), *value = strsep(&values, " ");

			add_if_listed(readings, words_format("%s%s", group, name), value);
		}
	}
	free(text);
}

/* Reads lines that each have a name and a value. */
static void read_name_lines(counter_readings *readings, const char *file)
{
	char *text = read_proc(file), *rest = text;

	while (rest) {
		char *value = strsep(&rest, "\n");
		const char *name = strsep(&value, " \t");

		if (value)
			add_if_listed(readings, words_format("%s", name), value);
	}
	free(text);
}

static uint64_t sum_column(char *rows, size_t column)
{
	uint64_t sum = 0;

	while (rows) {
		char *at = strsep(&rows, "\n");

		for (size_t i = 0; i < column; i++)
			strtoull(at, &at, 16);
		sum += strtoull(at, NULL, 16);
	}
	return sum;
}

/* Reads one column of a table that has a row of hexadecimal numbers for each processor. */
static void read_column(counter_readings *readings, const char *table, const char *title)
{
	char *text = read_proc(words_format("stat/%s", table).text), *rows = text, *rest;
	char *titles = strsep(&rows, "\n");
	size_t column = 0;

	for (const char *one = titles ? strtok_r(titles, " ", &rest) : NULL; one;
	     one = strtok_r(NULL, " ", &rest), column++)
		if (strcmp(one, title) == 0)
			add(readings, words_format("%s %s", table, title),
			    sum_column(rows, column));
	free(text);
}

void error_counters_read_host(counter_readings *readings)
{
	char *softnet = read_proc("softnet_stat");

	read_line_pairs(readings, "snmp");
	read_line_pairs(readings, "netstat");
	read_name_lines(readings, "snmp6");
	read_name_lines(readings, "xfrm_stat");
	read_column(readings, "arp_cache", "table_fulls");
	read_column(readings, "ndisc_cache", "table_fulls");
	read_column(readings, "nf_conntrack", "drop");
	add(readings, words_format("softnet dropped"), softnet ? sum_column(softnet, 1) : UNSET);
	free(softnet);
}

void error_counters_compare(const counter_readings *before, const counter_readings *after,
			    struct named_counts *growth)
{
	EACH(last, *after)
		EACH(first, *before)
			if (last->value > first->value &&
			    strcmp(first->name.text, last->name.text) == 0)
				named_counts_add(growth, last->name.text,
						 last->value - first->value);
}
