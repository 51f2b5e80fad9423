/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's CM, through librdmacm and libibverbs. */
#ifndef CMSTRESS_ENGINE_RDMACM_RDMACM_H
#define CMSTRESS_ENGINE_RDMACM_RDMACM_H

#include "engine/engine.h"

extern const struct engine_ops rdmacm_engine;

#endif
