// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "control/key_transfer.h"

#include "config.h"

#ifdef HAVE_LIBSODIUM

#include <sodium.h>
#include <string.h>

_Static_assert(sizeof(struct key_sealed) == KEY_BYTES + crypto_box_SEALBYTES, "a sealed box");
_Static_assert(sizeof(struct key_opener) == crypto_box_PUBLICKEYBYTES + crypto_box_SECRETKEYBYTES,
	       "a box's two keys");

struct key key_make(void)
{
	struct key key = { .is_set = true };

	randombytes_buf(key.bytes, sizeof(key.bytes));
	return key;
}

struct key_opener key_make_opener(void)
{
	struct key_opener opener = { { 0 }, { 0 } };

	if (sodium_init() >= 0)
		crypto_box_keypair(opener.public, opener.secret);
	return opener;
}

struct key_sealed key_seal(const struct key *key, const uint8_t public[KEY_BYTES])
{
	struct key_sealed sealed;

	if (crypto_box_seal(sealed.bytes, key->bytes, KEY_BYTES, public))
		memset(&sealed, 0, sizeof(sealed));
	return sealed;
}

struct key key_unseal(const struct key_sealed *sealed, const struct key_opener *opener)
{
	struct key key = { .is_set = true };

	if (crypto_box_seal_open(key.bytes, sealed->bytes, sizeof(sealed->bytes), opener->public,
				 opener->secret))
		return key_make();
	return key;
}

struct key_text key_write(const struct key *key)
{
	struct key_text hex;

	sodium_bin2hex(hex.text, sizeof(hex.text), key->bytes, KEY_BYTES);
	return hex;
}

struct key key_read(const char *text)
{
	struct key key = { .is_set = true };
	size_t length = 0;

	if (sodium_init() < 0 ||
	    sodium_hex2bin(key.bytes, KEY_BYTES, text, strlen(text), "\n", &length, NULL) ||
	    length != KEY_BYTES)
		return key_make();
	return key;
}

#else

struct key key_make(void)
{
	return (struct key){ .is_set = false };
}

struct key_opener key_make_opener(void)
{
	return (struct key_opener){ { 0 }, { 0 } };
}

struct key_sealed key_seal(const struct key *key, const uint8_t public[KEY_BYTES])
{
	return (struct key_sealed){ { 0 } };
}

struct key key_unseal(const struct key_sealed *sealed, const struct key_opener *opener)
{
	return key_make();
}

struct key_text key_write(const struct key *key)
{
	return (struct key_text){ "" };
}

struct key key_read(const char *text)
{
	return key_make();
}

#endif
