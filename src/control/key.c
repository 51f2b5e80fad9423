// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "control/key.h"

#include "config.h"

#ifdef HAVE_LIBSODIUM

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "os/system.h"

#define LEAST_SECRET_BYTES 16
#define MOST_FILE_BYTES 4096
/* This prefix makes a proof useless to any other protocol that has the same secret. */
#define PURPOSE "cmstress client proof 1 "

_Static_assert(KEY_BYTES == crypto_auth_KEYBYTES, "a key is crypto_auth's");
_Static_assert(KEY_BYTES == crypto_auth_BYTES, "a proof is as long as a key");

static struct key_text in_hex(const uint8_t bytes[KEY_BYTES])
{
	struct key_text hex;

	sodium_bin2hex(hex.text, sizeof(hex.text), bytes, KEY_BYTES);
	return hex;
}

/* A byte order mark and surrounding white space, which editors add, are not part of the secret. */
static int derive(struct key *key, const char *text, size_t length, struct error *err)
{
	const char *start = text_skip_bom(text), *end = text + length;

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (end - start < LEAST_SECRET_BYTES)
		return error_set(err, STATUS_USAGE,
				 "a key needs at least %d bytes, and this one has %td. Make one "
				 "with: (umask 077; head -c 32 /dev/urandom | base64 >FILE)",
				 LEAST_SECRET_BYTES, end - start);
	crypto_generichash(key->bytes, KEY_BYTES, (const uint8_t *)start, (size_t)(end - start),
			   NULL, 0);
	key->is_set = true;
	return 0;
}

int key_load(struct key *key, const char *path, struct error *err)
{
	struct stat file;
	size_t length;
	char *text;
	int failed;

	if (sodium_init() < 0)
		return error_set(err, STATUS_CANNOT_RUN, "libsodium cannot start");
	if (!stat(path, &file) && S_ISREG(file.st_mode) && file.st_mode & (S_IROTH | S_IWOTH))
		return error_set(err, STATUS_USAGE,
				 "anyone on this host can %s the key file. Run 'chmod o-rw %s'",
				 file.st_mode & S_IROTH ? "read" : "change", path);
	text = system_read_file(path, MOST_FILE_BYTES, &length, err);
	if (!text)
		return -1;
	failed = derive(key, text, length, err);
	sodium_memzero(text, length);
	free(text);
	return failed;
}

struct key_text key_challenge(void)
{
	uint8_t bytes[KEY_BYTES];

	randombytes_buf(bytes, sizeof(bytes));
	return in_hex(bytes);
}

struct key_text key_proof(const struct key *key, const struct key_text *challenge)
{
	char *signed_text = memory_format(PURPOSE "%s", challenge->text);
	uint8_t proof[KEY_BYTES];

	crypto_auth(proof, (const uint8_t *)signed_text, strlen(signed_text), key->bytes);
	free(signed_text);
	return in_hex(proof);
}

bool key_is_proved(const struct key *key, const struct key_text *challenge,
		   const struct key_text *proof)
{
	const struct key_text right = key_proof(key, challenge);

	return !sodium_memcmp(right.text, proof->text, sizeof(right.text));
}

#else

int key_load(struct key *key, const char *path, struct error *err)
{
	return error_set(err, STATUS_CANNOT_RUN, "this cmstress was built without libsodium");
}

struct key_text key_challenge(void)
{
	return (struct key_text){ "" };
}

struct key_text key_proof(const struct key *key, const struct key_text *challenge)
{
	return (struct key_text){ "" };
}

bool key_is_proved(const struct key *key, const struct key_text *challenge,
		   const struct key_text *proof)
{
	return false;
}

#endif
