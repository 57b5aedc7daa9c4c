#!/usr/bin/env bats
# What is installed and packaged works from where it lands.

load common

TOP=$(readlink -f "$BATS_TEST_DIRNAME/..")
TOOLS=(clipsample imgcodec shardcat tensorcat vpts vread vscan vwrite)
VERSION=$(vread --version | awk '{ print $3; exit }')

# The tools are built already, and other tests are running them.
in_top() {
    env -u MAKEFLAGS -u DESTDIR make --silent -C "$TOP" --assume-old all BUILD="$DECANT_BUILD" "$@"
}

ffmpeg_soname() {
    strings "$DECANT_BUILD/libdecant.a" | grep -o 'libavformat\.so\.[0-9]*' | sort -u
}

make_video() {
    ff -f lavfi -i testsrc2=s=320x240:r=10:d=1 -pix_fmt yuv420p -preset ultrafast talk.mp4
}

# runs_main_job FOLDER: with nothing else on the PATH.
runs_main_job() {
    make_video
    PATH=$1 clipsample --frames 8 --short 256 --crop 224 talk.mp4 | PATH=$1 tensorcat --json >listing
    grep -F '[1,8,224,224,3]' listing
}

@test "install gives tools, pages and a library that work, and uninstall leaves no file" {
    prefix="$PWD/my tools"
    (umask 077 && in_top install PREFIX="$prefix")
    same "$(find "$prefix" ! -perm -o=r)" ""
    same "$(cd "$prefix/bin" && echo *)" "${TOOLS[*]}"
    runs_main_job "$prefix/bin"
    for page in "$TOP"/man/*.[157]; do
        cmp "$page" "$prefix/share/man/man${page##*.}/${page##*/}"
    done

    sed -n '/^#include <decant.h>/,/^\.Ed/p' "$prefix/share/man/man5/decant.5" | sed '$d; s/\\e/\\/g' >reader.c
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    same "$(pkg-config --modversion decant)" "$VERSION"
    eval "cc ${CFLAGS:-} -Wall -Werror reader.c $(pkg-config --cflags --libs decant) -o reader"
    same "$(vread --index 0 talk.mp4 | ./reader)" "talk.mp4 230400"

    touch "$prefix/bin/theirs"
    in_top uninstall PREFIX="$prefix"
    same "$(find "$prefix" ! -type d)" "$prefix/bin/theirs"
}

@test "DESTDIR stages the files without being named in them" {
    in_top install DESTDIR="$PWD/stage" PREFIX=/opt/decant LIBDIR=/opt/decant/lib64
    same "$(echo stage/*/*)" stage/opt/decant
    PKG_CONFIG_PATH=stage/opt/decant/lib64/pkgconfig run -0 pkg-config --cflags --libs-only-L decant
    same "${output% }" "-I/opt/decant/include -L/opt/decant/lib64"
    in_top uninstall DESTDIR="$PWD/stage" PREFIX=/opt/decant LIBDIR=/opt/decant/lib64
    same "$(find stage ! -type d)" ""
}

# completes SHELL SETUP
completes() {
    local typed=() wanted=() line result
    mkdir empty work
    touch work/{talk.mp4,'two words.csv'}
    while IFS='|' read -r line result; do
        typed+=("$line")
        wanted+=("$result")
    done <<'EOF'
clipsample --poli|clipsample --policy
clipsample --policy wr|clipsample --policy wrap
vread --preset=imagenet-t|vread --preset=imagenet-train
vread --keyframes ta|vread --keyframes talk.mp4
vpts --manifest tw|vpts --manifest two words.csv
vpts -j ta|vpts -j ta
vpts -- --inf|vpts -- --inf
tensorcat -o ta|tensorcat -o talk.mp4
tensorcat --to n|tensorcat --to npy
imgcodec t|imgcodec transform
imgcodec decode tr|imgcodec decode tr
imgcodec encode --qual|imgcodec encode --quality
imgcodec decode --qual|imgcodec decode --qual
imgcodec encode --format p|imgcodec encode --format png
shardcat li|shardcat list
shardcat ind|shardcat index
shardcat --interl|shardcat --interleave
shardcat list --cou|shardcat list --count
shardcat pack --labels tw|shardcat pack --labels two words.csv
shardcat ta|shardcat talk.mp4
shardcat --on-error sk|shardcat --on-error skip
EOF
    # After an option that takes a value, zsh offers an equals sign and bash a space.
    HOME=$PWD/empty PATH=$PWD/bin:$PATH timeout 120 "$TOP/tests/tools/press-tab.zsh" "$1" "$2; cd work" "${typed[@]}" |
        sed 's/=$//' | diff <(printf '%s\n' "${wanted[@]}") -
}

@test "bash completes commands, options, choices and files" {
    in_top install PREFIX="$PWD"
    completes 'bash --norc' "XDG_DATA_DIRS=$PWD/share; . /usr/share/bash-completion/bash_completion"
}

@test "zsh completes commands, options, choices and files" {
    in_top install PREFIX="$PWD"
    completes 'zsh -f' "fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -uD; bindkey -e; unsetopt automenu"
}

@test "the library links into a shared object" {
    echo '#include <decant.h>' >plugin.c
    "${CC:-cc}" -shared -fPIC -I"$TOP/lib" plugin.c -Wl,--whole-archive "$DECANT_BUILD/libdecant.a" -Wl,--no-whole-archive
}

@test "a library that does not load is named, with its Debian package" {
    make_video
    soname=$(ffmpeg_soname)
    touch "$soname" libarchive.so.13
    tar -cf talk.tar talk.mp4
    LD_LIBRARY_PATH=$PWD fails 1 'talk.tar: needs libarchive.so.13 .*install libarchive13\)' shardcat talk.tar
    if grep -qF "/$soname" "$DECANT_BUILD/bin/vread"; then # built with FFMPEG_PREFIX, so no search can be misled
        return
    fi
    LD_LIBRARY_PATH=$PWD fails 1 "talk.mp4: needs $soname .*install libavformat${soname##*.}\)" vread talk.mp4
}

@test "the Debian package depends on what is loaded on demand, and its tools work" {
    dpkg-query --search "$(ffmpeg_soname)" || skip "this build is not for the FFmpeg of a Debian system"
    (cd "$TOP" && cmd/packaging/deb.sh "$DECANT_BUILD" "$VERSION" "$BATS_TEST_TMPDIR")
    depends=$(dpkg-deb --field decant_"$VERSION"_*.deb Depends)
    for library in c cjson jpeg avformat swscale swresample zimg archive curl avif heif lcms tiff webpdemux cairo jq; do
        grep -qE "(^|, )lib${library}[0-9]" <<<"$depends" || same "$depends" "lib$library"
    done
    dpkg-deb --extract decant_*.deb root
    runs_main_job "$PWD/root/usr/bin"
    [ -f root/usr/share/man/man1/vread.1.gz ]
    [ -f root/usr/share/zsh/vendor-completions/_decant ]
}

@test "dist archives the commit under a folder of its version" {
    [ -e "$TOP/.git" ] || skip "this is not a git checkout"
    in_top dist BUILD="$PWD"
    same "$(tar -tf "decant-$VERSION.tar.gz" | grep -v '/$' | sort)" \
        "$(git -C "$TOP" ls-tree -r --name-only HEAD | sed "s|^|decant-$VERSION/|" | sort)"
}

@test "pip installs the Python package from a wheel and from a git URL" {
    pip() {
        /usr/bin/python3 -m pip --isolated --no-cache-dir --disable-pip-version-check --quiet \
            "$1" --no-index --no-deps --no-build-isolation "${@:2}"
    }
    mkdir -p source/lib
    cp -R "$TOP/lib/python" source/lib
    cp "$TOP/LICENSE" source
    git init --quiet source
    git -C source add .
    git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet -m test
    pip install --target from-git "git+file://$PWD/source#subdirectory=lib/python"
    pip wheel ./source/lib/python
    pip install --target from-wheel "decant-$VERSION-py3-none-any.whl"
    make_video
    for target in from-git from-wheel; do
        ls "$target"/decant/{py.typed,torch.py}
        grep -x 'Requires-Dist: numpy.*' "$target"/decant-*.dist-info/METADATA
        same "$(PYTHONPATH=$target /usr/bin/python3 -c \
            'import decant; print(len(list(decant.run(["vread", "talk.mp4"]))))')" 10
    done
}
