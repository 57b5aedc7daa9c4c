# make sanitize runs the tests under AddressSanitizer with UBSan, and those of threads under ThreadSanitizer.
# With QUICK=1 it runs the C tests and the seeds of the fuzzers, but only a part of the bats tests.

CLANG ?= clang
SANITIZER_NEEDS := clang:$(firstword $(CLANG)) libclang-rt-dev:sanitizer/asan_interface.h llvm:llvm-symbolizer
SANITIZER_FLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer
ADDRESS_FLAGS := $(SANITIZER_FLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all -DDC_ADDRESS_SANITIZER

.PHONY: sanitize sanitizer-deps

sanitizer-deps: deps
	@CC='$(CLANG)' tests/needs.sh install $(SANITIZER_NEEDS)

sanitize: sanitizer-deps
	@$(MAKE) $(IN_PARALLEL) BUILD=$(BUILD)/address CC='$(CLANG)' CFLAGS='$(ADDRESS_FLAGS)' \
		all test-programs $(BUILD)/address/fuzzer
	@$(MAKE) $(IN_PARALLEL) BUILD=$(BUILD)/thread CC='$(CLANG)' CFLAGS='$(SANITIZER_FLAGS) -fsanitize=thread' \
		all $(addprefix $(BUILD)/thread/tests/unit/,pool relay) $(BUILD)/thread/tests/tools/serve
	@tests/sanitize/run.sh $(BUILD) $(FUZZ_TARGETS)
