#!/usr/bin/env bash
# Makes a Debian package for this release of the system, from the top of the source tree.
# Usage: deb.sh BUILD_FOLDER VERSION OUTPUT_FOLDER
set -euo pipefail
shopt -s inherit_errexit
umask 022

build=$1 version=$2 output=$3
architecture=$(dpkg --print-architecture)
libdir=/usr/lib/$(dpkg-architecture --query DEB_HOST_MULTIARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/decant

# What the tools link.
linked() {
    printf 'Source: decant\n\nPackage: decant\nArchitecture: any\n' >"$work/debian/control"
    (cd "$work" && dpkg-shlibdeps --warnings=0 -O "$root"/usr/bin/*) | sed 's/^shlibs:Depends=//'
}

# What they load on demand, which only their strings show. Each must be as new as the headers that they were built with.
loaded() {
    local soname package upstream
    for soname in $(strings "$root$libdir/libdecant.a" | grep -oE 'lib[a-z0-9]+\.so\.[0-9]+$' | sort -u); do
        package=$(dpkg-query --search "*$libdir/$soname" | cut -d : -f 1)
        upstream=$(dpkg-query --show --showformat '${Version}' "$package:$architecture")
        printf ', %s (>= %s)' "$package" "$(grep -oE '^([0-9]+:)?[0-9]+(\.[0-9]+)?' <<<"$upstream")"
    done
}

DESTDIR=$root PREFIX=/usr LIBDIR=$libdir ZSHDIR=/usr/share/zsh/vendor-completions \
    cmd/packaging/install.sh install "$build" "$version" >/dev/null
install -D -m 644 LICENSE "$root/usr/share/doc/decant/copyright"
install -m 644 README.md "$root/usr/share/doc/decant"
gzip -9n "$root"/usr/share/man/*/*
strip "$root"/usr/bin/*
strip --strip-debug "$root$libdir/libdecant.a"

mkdir "$root/DEBIAN"
depends=$(linked)
depends+=$(loaded)
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"
cat >"$root/DEBIAN/control" <<EOF
Package: decant
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The decant authors} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f 1)
Depends: $depends
Recommends: ca-certificates, fonts-dejavu-core, libheif-plugin-libde265
Suggests: libcjson-dev
Section: science
Priority: optional
Description: video, audio, pictures and WebDataset shards as tensors on a pipe
 The tools vread, vwrite, vpts, vscan, clipsample, imgcodec, shardcat and
 tensorcat decode media for machine learning, and write it as a stream of
 safetensors records.
 A static library reads and writes those streams from C; it needs libcjson-dev.
EOF
dpkg-deb --root-owner-group --build "$root" "$output/decant_${version}_$architecture.deb"
