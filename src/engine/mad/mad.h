/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engines that speak the CM protocol themselves. They differ only in their links. */
#ifndef CMSTRESS_ENGINE_MAD_MAD_H
#define CMSTRESS_ENGINE_MAD_MAD_H

#include "engine/engine.h"

extern const struct engine_ops udp_engine, umad_engine;

#endif
