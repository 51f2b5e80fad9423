# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
AC_INIT([cmstress], [2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_SED
PKG_PROG_PKG_CONFIG

dnl SYSTEM_HEADERS(NAME): a library's headers are not held to our warnings, wherever they lie.
AC_DEFUN([SYSTEM_HEADERS], [$1_CFLAGS=`echo " $$1_CFLAGS" | $SED 's/ -I/ -isystem /g'`])

dnl rdma-core 33 is the oldest that tests/lab/old-rdma-core.test can get and run.
PKG_CHECK_MODULES([RDMA], [librdmacm >= 1.3.33 libibverbs])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([LIBIBUMAD], [libibumad])
PKG_CHECK_MODULES([LIBNL], [libnl-3.0])
PKG_CHECK_MODULES([ZLIB], [zlib])
m4_foreach_w([name], [RDMA JANSSON LIBIBUMAD LIBNL ZLIB], [SYSTEM_HEADERS(name)
])
dnl Debian's libev has no pkg-config file.
AC_CHECK_HEADER([ev.h], [], [AC_MSG_ERROR([libev's header is missing (Debian: libev-dev)])])
AC_CHECK_LIB([ev], [ev_run], [:], [AC_MSG_ERROR([libev is missing (Debian: libev-dev)])])

dnl OPTIONAL(name, VARIABLE, pkg-config modules to try in turn, what it gives)
optional_libraries=
named_libraries=
AC_DEFUN([OPTIONAL], [
	AC_ARG_WITH(m4_tolower([$1]), [AS_HELP_STRING([--without-]m4_tolower([$1]), [build without $4])])
	have_$2=no
	for module in $3; do
		AS_IF([test "$with_[]m4_tolower([$1])" != no && test "$have_$2" = no],
			[PKG_CHECK_MODULES([$2], [$module], [have_$2=yes], [:])])
	done
	AS_IF([test "$have_$2" = yes], [
		AC_DEFINE([HAVE_$2], [1], [Define to build with $1.])
		optional_libraries="$optional_libraries $1"
		named_libraries="$named_libraries $1"
		SYSTEM_HEADERS([$2])
	], [test "$with_[]m4_tolower([$1])" = yes], [AC_MSG_ERROR([$1 was asked for and is missing])])
])
OPTIONAL([libtracefs], [LIBTRACEFS], ["libtracefs >= 1.6"], [--trace])
OPTIONAL([libnftables], [LIBNFTABLES], ["libnftables >= 0.9.9"], [--drop])
dnl These three are required, but scripts look for their names in --version.
named_libraries="$named_libraries libnl zlib libibumad"
OPTIONAL([libpcap], [LIBPCAP], ["libpcap >= 1.9"], [--pcap and the reading of captures])
OPTIONAL([libsodium], [LIBSODIUM], [libsodium], [--key-file])
OPTIONAL([MPI], [MPI], [mpich ompi-c mpi], [cmstress mesh])
AM_CONDITIONAL([HAVE_MPI], [test "$have_MPI" = yes])
AC_DEFINE_UNQUOTED([NAMED_LIBRARIES], ["$named_libraries"], [The libraries that --version lists.])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
SYSTEM_HEADERS([CMOCKA])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([lab-tests],
	[AS_HELP_STRING([--disable-lab-tests], [leave the real-kernel tests out of make check])])
AM_CONDITIONAL([WITH_LAB_TESTS], [test "$enable_lab_tests" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef"
dnl Callbacks must take what their library passes.
WARNINGS="$WARNINGS -Wvla -Wformat-security -Wno-unused-parameter"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([optional libraries:${optional_libraries:- none}; unit tests: $have_cmocka])
