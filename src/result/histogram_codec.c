// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/histogram_codec.h"

json_t *histogram_to_json(json_t *doc, const struct histogram *histogram)
{
	static const struct {
		const char *key;
		double percent;
	} percentiles[] = { { "min_us", 0 },  { "p50_us", 50 },	   { "p90_us", 90 },
			    { "p99_us", 99 }, { "p999_us", 99.9 }, { "max_us", 100 } };
	json_t *buckets = json_array();

	json_object_set_new(doc, "count", doc_of_count(histogram->count));
	for (size_t i = 0; i < COUNT_OF(percentiles); i++) {
		const uint64_t us = histogram_percentile(histogram, percentiles[i].percent);

		json_object_set_new(doc, percentiles[i].key,
				    doc_of_count(histogram->count ? us : UNSET));
	}
	json_object_set_new(doc, "mean_us",
			    doc_of_number(histogram->count ?
						  histogram->sum_us / (double)histogram->count :
						  NAN));
	for (size_t i = 0; histogram->count && i < HISTOGRAM_BUCKETS; i++)
		if (histogram->buckets[i])
			json_array_append_new(
				buckets, json_pack("[oo]", doc_of_count(histogram_bucket_start(i)),
						   doc_of_count(histogram->buckets[i])));
	json_object_set_new(doc, "histogram", buckets);
	return doc;
}

bool histogram_from_json(struct histogram *histogram, const json_t *doc)
{
	const json_t *buckets = json_object_get(doc, "histogram");
	bool sound = json_is_array(buckets);

	*histogram = (struct histogram){ .min_us = doc_count(doc, "min_us"),
					 .max_us = doc_count(doc, "max_us") };
	for (size_t i = 0; sound && i < json_array_size(buckets); i++) {
		const uint64_t start = doc_whole(json_array_get(json_array_get(buckets, i), 0));
		const uint64_t count = doc_whole(json_array_get(json_array_get(buckets, i), 1));

		histogram->buckets[histogram_bucket_of(start)] += count;
		histogram->count += count;
		sound = start != UNSET && count != UNSET && (double)histogram->count <= DOC_LARGEST;
	}
	if (histogram->count)
		histogram->sum_us = fmax(doc_number(doc, "mean_us"), 0) * (double)histogram->count;
	if (sound && histogram->count == doc_count(doc, "count"))
		return true;
	*histogram = (struct histogram){ 0 };
	return false;
}
