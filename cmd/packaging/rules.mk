# make install     builds, and copies the tools, manual, completions and C library under PREFIX (/usr/local)
# make uninstall   removes those files; both also take DESTDIR, LIBDIR and ZSHDIR
# make dist        archives the latest commit as build/decant-VERSION.tar.gz
# make deb         makes build/decant_VERSION_ARCHITECTURE.deb, after installing what that needs

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^\#define DECANT_VERSION "\(.*\)"/\1/p' lib/decant.h)

DEB_NEEDS := dpkg-dev:dpkg-shlibdeps
TEST_NEEDS += $(DEB_NEEDS) git:git pkgconf:pkg-config zsh:zsh bash-completion:/usr/share/bash-completion/bash_completion \
	$(foreach module,pip setuptools wheel,python3-$(module):/usr/lib/python3/dist-packages/$(module))

.PHONY: install uninstall dist deb lint-packaging

# The folders travel in the environment, where a space or quote in one does no harm.
install uninstall: export PREFIX := $(PREFIX)

install: all
	@cmd/packaging/install.sh install $(BUILD) $(VERSION)

uninstall:
	@cmd/packaging/install.sh uninstall $(BUILD) $(VERSION)

dist:
	@[ -e .git ] || { echo "make dist needs a git checkout." >&2; false; }
	@git diff --quiet HEAD || echo "Changes that are not committed are left out." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=decant-$(VERSION)/ --output=$(BUILD)/decant-$(VERSION).tar.gz HEAD

deb:
	@$(NEEDS) install $(BUILD_NEEDS) $(DEB_NEEDS)
	@$(MAKE) $(IN_PARALLEL) all
	@cmd/packaging/deb.sh $(BUILD) $(VERSION) $(BUILD)

lint: lint-packaging

lint-packaging: deps
	@$(NEEDS) install shellcheck:shellcheck
	shellcheck -x cmd/packaging/*.sh cmd/packaging/*.bash
	zsh -n cmd/packaging/completion.zsh
