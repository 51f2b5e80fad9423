/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The secret that a server shares with its clients, and the proof that one holds it. */
#ifndef CMSTRESS_CONTROL_KEY_H
#define CMSTRESS_CONTROL_KEY_H

#include "base/base.h"

#define KEY_BYTES 32
/* The limit on a line before the proof, which bounds what an unknown client costs a server. */
#define KEY_LINE_BYTES 256

struct key {
	bool is_set;
	uint8_t bytes[KEY_BYTES];
};

/* A challenge, a proof or a key, in hexadecimal. */
struct key_text {
	char text[2 * KEY_BYTES + 1];
};

/* Derives the key from the secret in a file. Fails if all users can read or change the file. */
int key_load(struct key *key, const char *path, struct error *err);
/* Returns a new random challenge. */
struct key_text key_challenge(void);
/* Returns the HMAC of the whole challenge. key_is_proved() compares it in constant time. */
struct key_text key_proof(const struct key *key, const struct key_text *challenge);
bool key_is_proved(const struct key *key, const struct key_text *challenge,
		   const struct key_text *proof);

#endif
