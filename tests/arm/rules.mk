# make test-arm runs the tests of the kernels and the pixel pipeline on an emulated 64-bit Arm

ARM_CC ?= aarch64-linux-gnu-gcc
ARM_NEEDS := gcc-aarch64-linux-gnu:$(lastword $(ARM_CC)) libc6-dev-arm64-cross:/usr/aarch64-linux-gnu/include/stdio.h \
	qemu-user:qemu-aarch64
ARM_TESTS := $(addprefix tests/unit/,kernels augment pipeline numbers select pool)

.PHONY: test-arm

# All of decant is compiled, with this machine's headers for the libraries. The tests link none of those.
test-arm: deps
	@$(NEEDS) install $(ARM_NEEDS)
	@$(MAKE) -s $(IN_PARALLEL) $(addprefix $(BUILD)/,$(ARM_TESTS))
	@$(MAKE) -s $(IN_PARALLEL) BUILD=$(BUILD)/arm CC='$(ARM_CC)' LIBS='-lm -pthread' \
		CPPFLAGS='-Werror -idirafter /usr/include/$(shell $(CC) -print-multiarch)' \
		$(addprefix $(BUILD)/arm/,$(ARM_TESTS) $(patsubst %.c,obj/%.o,$(CLI_SOURCES) $(TOOL_SOURCES)))
	@tests/arm/run.sh $(BUILD) $(ARM_TESTS)
