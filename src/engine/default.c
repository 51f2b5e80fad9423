/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Alone in its file, so that a test can link another engine in its place. */
#include "engine/rdmacm/rdmacm.h"

const struct engine_ops *engine_default(void)
{
	return &rdmacm_engine;
}
