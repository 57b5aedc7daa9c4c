#!/usr/bin/env bash
# Installs or removes decant's files, from the top of the source tree.
# Usage: install.sh install|uninstall BUILD_FOLDER VERSION, with PREFIX and perhaps DESTDIR, LIBDIR and ZSHDIR set.
set -euo pipefail
umask 022

action=$1 build=$2 version=$3

# Of the shells, only bash expands the tilde in make install PREFIX=~/.local.
expanded() {
    local folder=${1/#\~\//$HOME/}
    realpath --canonicalize-missing --no-symlinks -- "${folder:-/}"
}

prefix=$(expanded "${PREFIX?}")
libdir=$(expanded "${LIBDIR:-$prefix/lib}")
zshdir=$(expanded "${ZSHDIR:-$prefix/share/zsh/site-functions}")
root=${DESTDIR:+$(expanded "$DESTDIR")}

# place MODE SOURCE TARGET
place() {
    if [ "$action" = install ]; then
        install -D -m "$1" -- "$2" "$root$3"
    else
        rm -f -- "$root$3"
    fi
}

# The library is static, so what it needs goes in Libs rather than Libs.private.
pkg_config_file() {
    cat <<EOF
includedir=${prefix// /\\ }/include
libdir=${libdir// /\\ }

Name: decant
Description: Reads and writes streams of decant records
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -ldecant -lcjson -lm -pthread
EOF
}

for source in cmd/*.c; do
    tool=$(basename "$source" .c)
    place 755 "$build/bin/$tool" "$prefix/bin/$tool"
    place 644 cmd/packaging/completion.bash "$prefix/share/bash-completion/completions/$tool"
done
for page in man/*.[1-8]; do
    place 644 "$page" "$prefix/share/man/man${page##*.}/${page##*/}"
done
place 644 cmd/packaging/completion.zsh "$zshdir/_decant"
place 644 lib/decant.h "$prefix/include/decant.h"
place 644 "$build/libdecant.a" "$libdir/libdecant.a"

generated=$(mktemp)
trap 'rm -f "$generated"' EXIT
pkg_config_file >"$generated"
place 644 "$generated" "$libdir/pkgconfig/decant.pc"

if [ "$action" = install ]; then
    echo "Installed decant $version in $root$prefix"
else
    echo "Removed decant from $root$prefix"
fi
