# make fuzz     runs each of FUZZ_TARGETS under libFuzzer for FUZZ_SECONDS

FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= records npy pickle pth msgpack cbor tenbin json exif png picture container table pattern time \
	labels structure report archive secrets index places augment

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
FUZZ_FLAGS := -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
FUZZ_BUILD = $(IN_PARALLEL) BUILD=$(BUILD)/fuzz CC='$(CLANG)' CFLAGS='$(ADDRESS_FLAGS) $(FUZZ_FLAGS)'

.PHONY: fuzz lint-checkers

fuzz: sanitizer-deps
	@$(MAKE) $(FUZZ_BUILD) all $(BUILD)/fuzz/fuzzer
	@tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES)) $(LIBRARY)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

lint: lint-checkers

lint-checkers:
	@$(NEEDS) install shellcheck:shellcheck
	shellcheck -x tests/fuzz/*.sh tests/sanitize/*.sh tests/arm/*.sh

lint-c: $(patsubst %.c,$(BUILD)/lint/%.ok,$(FUZZ_SOURCES))

-include $(patsubst %.c,$(BUILD)/obj/%.d,$(FUZZ_SOURCES)) $(patsubst %.c,$(BUILD)/lint/%.d,$(FUZZ_SOURCES))
