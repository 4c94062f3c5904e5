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
EXTRA_DIST = CHANGELOG.md LICENSE README.md docs build-aux/cross.sh build-aux/setup.sh
EXTRA_DIST += pyproject.toml build-aux/hatch_build.py python/pyproject.toml python/clgemm python/tests
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name _bundle \) -prune -exec rm -rf {} +

dist_man_MANS = man/clgemm-bench.1 man/clgemm-check.1 man/clgemm-info.1 man/clgemm-tune.1

# Made here and not by configure, which leaves ${prefix} in the folders' names.
cmakedir = $(libdir)/cmake/clgemm
cmake_DATA = clgemm-config.cmake clgemm-config-version.cmake
$(cmake_DATA): Makefile $(cmake_DATA:=.in)
	$(AM_V_GEN)sed -e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' \
		-e 's|@JANSSON_LIBS[@]|$(JANSSON_LIBS)|' -e 's|@VERSION[@]|$(VERSION)|' $(srcdir)/$@.in >$@
EXTRA_DIST += clgemm-config.cmake.in clgemm-config-version.cmake.in
CLEANFILES += $(cmake_DATA)

include lib/local.am
if PRELOADS
include blas/local.am
endif
include onnxruntime/local.am
include tools/local.am
if !WINDOWS
include tools/peers/local.am
endif
include tuner/local.am
include examples/local.am
include tests/local.am
include tests/safety.am
include tests/systems.am

CLANG_TIDY = clang-tidy
# With the analyser's usual number of nodes, this takes twice as long.
tidy:
	printf '%s\n' $(DIST_SOURCES) | grep '\.c$$' | grep -v /windows_ | xargs -P "$$(getconf _NPROCESSORS_ONLN)" -I FILE \
		$(CLANG_TIDY) --quiet $(srcdir)/FILE -- $(DEFS) $(clgemm_peers_CPPFLAGS) $(AM_CFLAGS) \
		$(provider_cppflags) \
		-fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=50000
.PHONY: tidy
