/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The servers of a run, from -s or a hosts file. */
#ifndef CMSTRESS_PLAN_HOSTS_H
#define CMSTRESS_PLAN_HOSTS_H

#include "base/base.h"

#define MOST_HOSTS 4096
#define HOSTS_FILE_BYTES (1 << 20)

struct host {
	char name[256];
	char label[96]; /* for reports, if the name will not do */
	uint16_t port; /* 0 if the entry gives none */
};

struct hosts {
	struct host *list;
	size_t count;
};

/* For an option row, whose field is a struct hosts: "a,b:7000,[::1]:7000". */
int hosts_add_list(void *field, const char *text, struct error *err);
/* The text of a hosts file. A host that it repeats, as MPI's files do, counts once. */
int hosts_add_file_text(struct hosts *hosts, const char *text, size_t length, struct error *err);
void hosts_free(struct hosts *hosts);

#endif
