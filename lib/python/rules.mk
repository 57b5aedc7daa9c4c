# make lint-python   checks every Python file with ruff, and all but the tests with mypy; make lint includes it

PYTHON_FILES = $(shell find . -name '*.py' -not -path './.*' -not -path '*/build/*' -not -path './$(BUILD)/*' | sort)

# Debian 12 has no ruff, so unless one is named (RUFF=ruff) it comes from conda-forge.
RUFF_VERSION := 0.16.9
OWN_RUFF := $(BUILD)/ruff-$(RUFF_VERSION)/bin/ruff
RUFF ?= $(OWN_RUFF)

.PHONY: lint-python
lint: lint-python

lint-python: deps $(filter $(OWN_RUFF),$(RUFF))
	@$(NEEDS) install mypy:/usr/bin/mypy
	$(RUFF) check --quiet $(PYTHON_FILES)
	$(RUFF) format --quiet --diff $(PYTHON_FILES)
	/usr/bin/mypy --config-file lib/python/pyproject.toml --cache-dir $(BUILD)/mypy-cache \
		$(filter-out ./tests/%,$(PYTHON_FILES))

$(OWN_RUFF):
	@command -v micromamba >/dev/null || { echo "Install micromamba, or install ruff and give RUFF=ruff." >&2; false; }
	micromamba create --yes --quiet --no-deps --prefix $(abspath $(@D)/..) --channel conda-forge ruff=$(RUFF_VERSION)
