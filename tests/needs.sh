#!/bin/sh
# Finds which Debian packages are missing, and names or installs them.
# Usage: needs.sh check|install PACKAGE:SIGN...
# A sign that the package is there is a header (.h), a path (/...) or a command.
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

missing=
for need; do
    is_there "${need#*:}" || missing="$missing ${need%%:*}"
done
[ -n "$missing" ] || exit 0

echo "Missing Debian packages:$missing" >&2
if [ "$action" = check ] || ! is_there apt-get; then
    echo "Install them, or on Debian run 'make deps'." >&2
    exit 1
fi

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

as_root apt-get update -qq
# shellcheck disable=SC2086 # a list of words
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
