// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A hosts file, and the same text as a list for -s. */
#include "plan/hosts.h"

#include "fuzz.h"

void fuzz(char *text, size_t length)
{
	struct hosts hosts = { 0 };
	struct error err;

	hosts_add_file_text(&hosts, text, length, &err);
	hosts_add_list(&hosts, text, &err);
	hosts_free(&hosts);
}
