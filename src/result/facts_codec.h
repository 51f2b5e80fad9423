/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Devices, findings and an end's summary as JSON. Readers take any input, and clean it. */
#ifndef CMSTRESS_RESULT_FACTS_CODEC_H
#define CMSTRESS_RESULT_FACTS_CODEC_H

#include "host/facts.h"
#include "result/doc.h"

json_t *device_to_json(const struct device_facts *device);
void device_from_json(struct device_facts *device, const json_t *doc);

json_t *findings_to_json(const struct findings *findings);
void findings_from_json(struct findings *findings, const json_t *doc);

json_t *counters_to_json(const struct counters *counters);
void counters_from_json(struct counters *counters, const json_t *doc);

/* What a result keeps under "ends": all but the device, the counters and the drops. */
json_t *end_totals_to_json(const struct end_facts *facts);
json_t *end_facts_to_json(const struct end_facts *facts);
void end_facts_from_json(struct end_facts *facts, const json_t *doc);

#endif
