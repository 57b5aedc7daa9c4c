# make corrupt  runs the tools on CORRUPTIONS seeded corruptions of small files of every kind

CORRUPTIONS ?= 3000
CORRUPTION_SEED ?= 1

.PHONY: corrupt

corrupt: deps
	@$(MAKE) $(IN_PARALLEL) all
	@rm -rf $(BUILD)/corrupt
	@PATH="$(abspath $(BUILD))/bin:$$PATH" /usr/bin/python3 -B tests/corrupt/run.py \
		--count $(CORRUPTIONS) --seed $(CORRUPTION_SEED) --keep $(BUILD)/corrupt
