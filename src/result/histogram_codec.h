/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A histogram as JSON, with its percentiles beside it. */
#ifndef CMSTRESS_RESULT_HISTOGRAM_CODEC_H
#define CMSTRESS_RESULT_HISTOGRAM_CODEC_H

#include "base/histogram.h"
#include "result/doc.h"

/* Writes into the object @doc, whose other keys stay. Returns @doc. */
json_t *histogram_to_json(json_t *doc, const struct histogram *histogram);
/* False, with @histogram empty, if the buckets are malformed or do not add up to the count. */
bool histogram_from_json(struct histogram *histogram, const json_t *doc);

#endif
