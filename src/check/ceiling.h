/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out which limit made a call fail. */
#ifndef CMSTRESS_CHECK_CEILING_H
#define CMSTRESS_CHECK_CEILING_H

#include "conn/record.h"
#include "facts/facts.h"

/* A few mappings, given back when vm.max_map_count is hit, so that the report can be made. */
struct spare_maps {
	void *pages;
};

void spare_maps_take(struct spare_maps *spare);
void spare_maps_release(struct spare_maps *spare);

/* Names the limit in @text. Returns true if further QPs would fail in the same way. */
bool ceiling_name(enum action action, int error, uint64_t qps, const struct device_facts *device,
		  char *text, size_t size);

#endif
