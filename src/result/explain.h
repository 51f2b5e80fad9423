/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Describes a failed attempt in words, from the codes in its records. */
#ifndef CMSTRESS_RESULT_EXPLAIN_H
#define CMSTRESS_RESULT_EXPLAIN_H

#include "result/conn_result.h"

#define EXPLAIN_SIZE 640

/* Why the attempt failed, at each end that did. Empty for one that is ok. */
void explain_conn_result(const struct conn_result *conn, char text[EXPLAIN_SIZE]);
/* Returns the meaning of a reject reason, such as "invalid MTU". */
const char *explain_reject(int32_t reason);
/* What an NVMe target means by the private data of its REJ, which is in hexadecimal; or NULL. */
const char *explain_nvme_reject(const char *private_data);

#endif
