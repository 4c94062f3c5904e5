ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir)/cl -I$(srcdir)/tools \
	$(OPENCL_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

include_HEADERS = include/clgemm.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = clgemm.pc

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md docs build-aux/setup.sh tools/quickstart tools/test

include lib/local.am
include tools/local.am
include tools/peers/local.am
include tuner/local.am
include examples/local.am
include tests/local.am

CLANG_TIDY = clang-tidy
tidy:
	printf '%s\n' $(DIST_SOURCES) | grep '\.c$$' | xargs -P "$$(getconf _NPROCESSORS_ONLN)" -I FILE \
		$(CLANG_TIDY) --quiet $(srcdir)/FILE -- $(DEFS) $(clgemm_peers_CPPFLAGS) $(AM_CFLAGS)
.PHONY: tidy
