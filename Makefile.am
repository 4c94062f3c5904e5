ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir)/cl -I$(srcdir)/tools \
	$(OPENCL_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

include_HEADERS = include/clgemm.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = clgemm.pc

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = LICENSE docs

include lib/local.am
include tools/local.am
include tools/peers/local.am
include tuner/local.am
include tests/local.am
