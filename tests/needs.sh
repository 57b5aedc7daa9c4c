#!/bin/sh
# Finds which packages are missing, and names or installs them.
# Usage: needs.sh check|install PACKAGE[+EXTRA...]:SIGN...
# A sign that the package is there is a header (.h), a path (/...) or a command. An extra is installed with it, on
# the releases that have one of that name.
set -eu

action=$1
shift

is_there() {
    case $1 in
    *.h) echo "#if !__has_include(<$1>)
#error
#endif" | ${CC:-cc} -E -x c - >/dev/null 2>&1 ;;
    /*) [ -e "$1" ] ;;
    *) command -v "$1" >/dev/null ;;
    esac
}

missing='' extras='' signs=''
for need; do
    is_there "${need#*:}" && continue
    names=${need%%:*}
    missing="$missing ${names%%+*}"
    [ "${names#*+}" = "$names" ] || extras="$extras $(echo "${names#*+}" | tr + ' ')"
    signs="$signs
  ${need#*:} (${names%%+*})"
done
[ -n "$missing" ] || exit 0

if ! is_there apt-get; then
    echo "Install the packages that have these, which Debian names as in brackets:$signs" >&2
    exit 1
fi
if [ "$action" = check ]; then
    echo "Missing packages:$missing" >&2
    echo "Install them, or run 'make deps'." >&2
    exit 1
fi

# quietly COMMAND...: as root, and showing its output only if it fails.
quietly() {
    [ "$(id -u)" = 0 ] || set -- sudo "$@"
    log=$("$@" 2>&1) || { echo "$log" >&2 && false; }
}

echo "Installing:$missing" >&2
quietly apt-get update -qq
for extra in $extras; do
    ! apt-cache show "$extra" 2>/dev/null | grep -q '^Version' || missing="$missing $extra"
done
# shellcheck disable=SC2086 # a list of words
quietly env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
