/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* libFuzzer's entry point. Each target's input is also given as a string. */
#ifndef CMSTRESS_FUZZ_FUZZ_H
#define CMSTRESS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* @text has a NUL after its @length bytes, and may be changed. */
void fuzz(char *text, size_t length);

#endif
