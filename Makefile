# make          builds build/bin/* and build/libdecant.a, and installs nothing
# make demo     installs what the build needs, builds, and looks at a generated video, or at VIDEO=path
# make test     runs the tests
# make lint     checks style, types and the manual
# make deps     installs the Debian packages that are missing; test and lint run it first
#
# With FFMPEG_PREFIX=FOLDER, each of these uses the FFmpeg in FOLDER/include and FOLDER/lib, and builds in
# build/own-ffmpeg. The tools then load it from there, whatever the library path.

BUILD ?= build$(if $(FFMPEG_PREFIX),/own-ffmpeg)
CFLAGS ?= -O3 -g
SAY ?= echo
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
# Kernels and their portable twins must round alike, so no multiply may fuse with an add.
LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread -ffp-contract=off -fno-math-errno -fno-trapping-math -Ilib
# The installed library may be linked into a plugin.
LANGUAGE += -fPIC -fno-semantic-interposition
LIBS := -ljpeg -lpng -ldeflate -lz -lisal -lcsv -lunistring -lcjson -lmd -lm -pthread

ifdef FFMPEG_PREFIX
override CPPFLAGS += -isystem $(BUILD)/include -DDC_FFMPEG_FOLDER=\"$(abspath $(FFMPEG_PREFIX))/lib/\"
FFMPEG_HEADERS := $(addprefix $(BUILD)/include/lib,avcodec avformat avutil swresample swscale)
endif

# Packages as Debian 12 and 13 and Ubuntu 24.04 name them, each with a header (.h), a command or a path that shows it
# is there. Later versions of libheif have their codecs as plugins.
BUILD_NEEDS := gcc:$(firstword $(CC)) libc6-dev:stdio.h libavformat-dev:libavformat/avformat.h \
	libavcodec-dev:libavcodec/avcodec.h libswscale-dev:libswscale/swscale.h libcjson-dev:cjson/cJSON.h \
	libjpeg-dev:jpeglib.h libpng-dev:png.h libdeflate-dev:libdeflate.h libwebp-dev:webp/demux.h \
	libswresample-dev:libswresample/swresample.h libzimg-dev:zimg.h libarchive-dev:archive.h \
	libavif-dev:avif/avif.h libtiff-dev:tiffio.h libcairo2-dev:cairo/cairo.h libcsv-dev:csv.h \
	libheif-dev+libheif-plugin-libde265:libheif/heif.h liblcms2-dev:lcms2.h libjq-dev:jq.h \
	libcurl4-openssl-dev:curl/curl.h libisal-dev:isa-l.h libunistring-dev:uninorm.h libmd-dev:sha2.h \
	zlib1g-dev:zlib.h
TEST_NEEDS := ffmpeg:ffmpeg bats:bats jq:jq bsdutils:script libjpeg-turbo-progs:cjpeg \
	fonts-dejavu-core:/usr/share/fonts/truetype/dejavu python3-numpy:/usr/lib/python3/dist-packages/numpy \
	bzip2:bzip2 xz-utils:xz zstd:zstd openssl:openssl strace:strace python3-pil:/usr/lib/python3/dist-packages/PIL \
	libheif-examples+libheif-plugin-x265+libheif-plugin-aomenc:heif-enc
LINT_NEEDS := clang-format:clang-format clang-tidy:clang-tidy shellcheck:shellcheck mandoc:mandoc
NEEDS := CC='$(CC) $(CPPFLAGS)' tests/needs.sh

ARCH := $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),x86)
LIB_SOURCES := $(wildcard lib/*/*.c $(if $(ARCH),lib/*/$(ARCH)/*.c))
CLI_SOURCES := $(wildcard cmd/cli/*.c)
TOOL_SOURCES := $(wildcard cmd/*.c)
TEST_SOURCES := $(wildcard tests/unit/*.c tests/tools/*.c)
SOURCES := $(LIB_SOURCES) $(CLI_SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
flags_for = $(LANGUAGE) $(WARNINGS) $(if $(filter cmd/%,$(1)),-Icmd -Wno-unused-parameter) \
	$(if $(findstring /x86/,$(1)),-mavx2 -mf16c) $(if $(findstring /avx512,$(1)),-mavx512bw -mavx512vnni) \
	$(CPPFLAGS)

LIBRARY := $(BUILD)/libdecant.a
TOOLS := $(patsubst cmd/%.c,$(BUILD)/bin/%,$(TOOL_SOURCES))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

.PHONY: all deps demo test test-programs lint lint-c clean has-needs
.SECONDARY:
.DELETE_ON_ERROR:

all: $(TOOLS) $(LIBRARY)

# Only FFmpeg's own are taken from its prefix, which may also hold other versions of the libraries that are linked.
$(FFMPEG_HEADERS): $(BUILD)/include/%: $(FFMPEG_PREFIX)/include/%
	@mkdir -p $(@D)
	@ln -sfn $(abspath $<) $@

has-needs: $(FFMPEG_HEADERS)
	@$(NEEDS) check $(BUILD_NEEDS)

$(BUILD)/obj/%.o: %.c Makefile | has-needs
	@mkdir -p $(@D)
	@$(SAY) "  CC  $<"
	@$(CC) $(call flags_for,$<) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	@$(SAY) "  AR  $@"
	@rm -f $@
	@$(AR) qcs $@ $^

# FFmpeg and the other large libraries are not linked: each is loaded when a run first needs it.
$(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(call objects,$(CLI_SOURCES)) $(LIBRARY)
	@mkdir -p $(@D)
	@$(SAY) "  LD  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

test-programs: $(TEST_PROGRAMS)

deps:
	@$(NEEDS) install $(BUILD_NEEDS) $(TEST_NEEDS)

# What follows `deps` is a second make, which sees the compiler that has just been installed.
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

demo:
	@$(NEEDS) install $(BUILD_NEEDS)
	@echo "Building in $(BUILD)/ ..."
	@$(MAKE) -s $(IN_PARALLEL) SAY=: all
	@tests/demo.sh $(BUILD) "$$VIDEO"

test: deps
	@$(MAKE) $(IN_PARALLEL) all test-programs
	@tests/run.sh $(BUILD)

lint: deps
	@$(NEEDS) install $(LINT_NEEDS)
	clang-format --dry-run -Werror $(shell find cmd lib tests -name '*.[ch]')
	shellcheck -x .ci/run $(wildcard tests/*.sh tests/*.bash tests/*.bats)
	mandoc -Tlint -Wwarning $(wildcard man/*.[157])
	@$(MAKE) $(IN_PARALLEL) lint-c

lint-c: $(patsubst %.c,$(BUILD)/lint/%.ok,$(SOURCES))

# The states that clang's analyser may explore in each function. Its own default, 225000, takes four times as long.
LINT_STATES ?= 30000

# The compiler optimises, since some of its warnings come only then. clang-tidy adds those of clang.
$(BUILD)/lint/%.ok: %.c .clang-tidy Makefile | $(FFMPEG_HEADERS)
	@mkdir -p $(@D)
	@echo "  LINT $<"
	@$(CC) $(call flags_for,$<) $(CFLAGS) -g0 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S $< -o /dev/null
	@clang-tidy --quiet $< -- $(call flags_for,$<) -Xclang -analyzer-config -Xclang max-nodes=$(LINT_STATES) \
		>$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

# Targets that belong to one folder stand in it.
include $(wildcard */rules.mk */*/rules.mk)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/obj/%.d,$(SOURCES)) $(patsubst %.c,$(BUILD)/lint/%.d,$(SOURCES))
