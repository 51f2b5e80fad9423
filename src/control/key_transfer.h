/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Makes a key for one mesh job and carries it to the job's other processes. If a key cannot be
 * unsealed or read, the result is a random key, so that a server refuses every client instead
 * of serving all of them. In a build without libsodium, every key from here is not set.
 */
#ifndef CMSTRESS_CONTROL_KEY_TRANSFER_H
#define CMSTRESS_CONTROL_KEY_TRANSFER_H

#include "control/key.h"

/* The key pair of a process that is to receive a key over a channel that others can read. */
struct key_opener {
	uint8_t public[KEY_BYTES], secret[KEY_BYTES];
};

/* A key in one of libsodium's sealed boxes. */
struct key_sealed {
	uint8_t bytes[KEY_BYTES + 48];
};

struct key key_make(void);
struct key_opener key_make_opener(void);
/* Encrypts @key so that only the opener with this @public half can unseal it. */
struct key_sealed key_seal(const struct key *key, const uint8_t public[KEY_BYTES]);
struct key key_unseal(const struct key_sealed *sealed, const struct key_opener *opener);
/* A key to and from hexadecimal, for a private channel to a child process. */
struct key_text key_write(const struct key *key);
struct key key_read(const char *text);

#endif
