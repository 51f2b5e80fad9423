#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Prints the C source of built_in.h's table, from every FOLDER/SUBJECT/NAME.cms.
# usage: embed.sh FOLDER
set -eu
export LC_ALL=C
cd "$1"

echo '/* Made by src/verify/embed.sh. */'
echo '#include "verify/built_in.h"'
echo 'const struct built_in_file built_in_files[] = {'
for file in */*.cms; do
	case $file in
	*[!a-z0-9./-]*) echo "$1/$file: use only a-z, 0-9 and - in its name" >&2 && exit 1 ;;
	esac
	bytes=$(od -An -v -tu1 "$file")
	echo "{ \"$file\", (const unsigned char[]){"
	echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
	echo "0 }, $(wc -c <"$file") },"
done
echo '{ 0 } };'
