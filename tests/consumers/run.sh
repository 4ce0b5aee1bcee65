#!/usr/bin/env bash
# run.sh CASE BUILD_DIR: builds one consumer of gk outside the tree, and checks what it does.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
built=$(cd "$2" && pwd)
gkc=$built/gkc
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MAKEFLAGS GK_PROFILE

skip() { echo "skipped: $1"; exit 77; }
need() { for tool; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done; }
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log"; return 1; }; }
logged() { grep -qF -- "$1" "$work/log" || { echo "expected '$1' in:"; cat "$work/log"; return 1; }; }
lacks() { if grep -E "$@"; then return 1; fi; }
same() { [ "$1" = "$2" ] || { echo "got '$1', expected '$2'"; return 1; }; }

# prints TEXT PROGRAM
prints() {
    "$2" >"$work/printed"
    same "$(cat "$work/printed")" "$1"
}

# fails MESSAGE COMMAND...
fails() {
    if "${@:2}" >"$work/log" 2>&1; then echo "this should fail: ${*:2}"; return 1; fi
    logged "$1"
}

# Installs in one place and moves to another.
install_to() {
    quietly cmake --install "$built" --prefix "$work/first"
    mv "$work/first" "$1"
}

test_command() {
    need c++
    mkdir one "another folder"
    cp "$root"/examples/cmake/*.gk one
    cp one/*.gk "another folder"
    for options in "--host -o heat.cu" "--host -o cl.cl" "--embed -o heat.gk.c"; do
        read -ra words <<<"$options"
        (cd one && "$gkc" heat.gk "${words[@]}")
        (cd "another folder" && "$gkc" "$PWD/heat.gk" "${words[@]}")
    done
    diff -r one "another folder"

    cd one
    : >'a $#:b.gk'
    echo 'import "a $#:b.gk"; import "heat.gk"; kernel nothing() {}' >main.gk
    "$gkc" main.gk -o main.cl --depfile main.d
    same "$(tr -d '\n' <main.d)" 'main.cl: \  main.gk \  a\ $$\#\:b.gk \  heat.gk \  material.gka\ $$\#\:b.gk:heat.gk:material.gk:'

    printf 'kernel k(float x[n]) over (i < n) {\n\n    if (i > 0)\n        x[i] = 7;\n}\n' >lines.gk
    "$gkc" lines.gk --line-directives --host -o lines.cu
    same "$(grep -B1 -F 'x[i] = 7' lines.cu | head -1 | tr -d ' ')" '#line4"lines.gk"'
    same "$(grep -nF '"lines.cu"' lines.cu | awk -F'[: ]' '{print $3 - $1}' | uniq)" 1
    lacks '#line' heat.cu

    echo 'int mine;' | tee mine.h >kept
    fails "mine.h would be replaced" "$gkc" heat.gk --host -o mine.cu
    cmp mine.h kept
    fails "cannot write" "$gkc" heat.gk --host -o mine2.cu --depfile missing/heat.d
    fails "is no C name" "$gkc" heat.gk --host -o mine3.cu --prefix 3d
    fails "no CUDA architecture" "$gkc" heat.gk --embed -o mine4.c --arch hopper
    fails "no kernel and no program" "$gkc" material.gk --embed -o mine5.c
    fails "'sums' is generic" "$gkc" "$here/plans.gk" --embed -o mine6.c
    fails "need -o FILE" "$gkc" heat.gk --host --target cuda
    same "$(echo mine*)" mine.h

    # Names that C, C++ or the generated code have taken, and modules with little in them.
    strict=(-fsyntax-only -Wall -Wextra -Wshadow -Wpedantic -Werror -I"$root/include")
    echo 'program idle(int k) { assert(k > 0); }' >idle.gk
    for source in "$here/names.gk" idle.gk; do
        "$gkc" "$source" --host --exact -D isize=long -o names.cl
        "$gkc" "$source" --embed -o names.gk.c
        "${CC:-cc}" -std=c11 "${strict[@]}" names.c names.gk.c
        c++ -x c++ "${strict[@]}" names.c names.gk.c
    done

    # Each wrong argument is an error, with no warning flag.
    call() {
        echo "#include \"heat.gk.h\"
              void f(heat_module *m, gk_float_2d u, gk_buffer *b) { heat_diffuse($1); }" >call.c
        "${CC:-cc}" -fsyntax-only -I"$root/include" "${@:2}" call.c
    }
    call "m, u, 1"
    for wrong in "m, b, 1" "m, u" "m, 1, u" "m, u, u"; do fails error call "$wrong"; done
    "$gkc" heat.gk -D real=double --embed -o double.c
    sed -i 's/void f(heat_module \*m, gk_float_2d/void f(heat_module *m, gk_double_2d/; s/heat_diffuse(.*)/heat_diffuse(m, u, 1)/' call.c
    fails "incompatible type" "${CC:-cc}" -fsyntax-only -I"$root/include" -include double.h call.c
}

# Whatever a schedule puts in a host plan, a launcher can say in C.
test_workloads() {
    for profile in cpu nvidia; do
        for source in "$root"/bench/workloads/*.gk; do
            "$gkc" "$source" --host --profile $profile -D isize=int -o "${profile}_$(basename "$source" .gk).cl"
        done
    done
    "${CC:-cc}" -std=c11 -fsyntax-only -Wall -Wextra -Werror ./*.c
}

test_installed() {
    install_to "$work/moved prefix"
    cp -r "$root/examples/cmake" "my project"
    quietly cmake -S "my project" -B "my build" "-DCMAKE_PREFIX_PATH=$work/moved prefix"
    lacks '^MPI_' "my build/CMakeCache.txt"
    quietly cmake --build "my build"
    mv "my project" hidden
    prints "320 128 16" "my build/embedded"
    prints "320 128 16" "my build/with_opencl"
    mv hidden "my project"
    nm "my build/with_opencl" | lacks 'gk_(call|error|device_open)$'

    quietly cmake --build "my build"
    lacks 'Generating|Building|Linking' log
    echo 'const real RATE = 0.25;' >"my project/material.gk"
    quietly cmake --build "my build"
    prints "256 0 64" "my build/embedded"
    grep -qF 'RATE = 0.25f' "my build/opencl/heat.cl"

    cp -r "my build/embedded_kernels" before
    printf '\nconst real RATE = oops;\n' >"my project/material.gk"
    fails "my project/material.gk:2:19: error:" cmake --build "my build"
    # A build tool may delete what a failed rule makes, but nothing may be left changed.
    for file in "my build"/embedded_kernels/*; do cmp "$file" "before/${file##*/}"; done
}

# Kernels for a library that another folder declares, through CMake's Makefiles.
test_subfolder() {
    need make
    install_to "$work/prefix"
    mkdir -p "project/my kernels"
    cp "$root/examples/cmake/embedded.c" project
    cp "$root"/examples/cmake/*.gk "project/my kernels"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(app C)' 'find_package(gk REQUIRED)' \
        'add_library(heat STATIC)' 'add_subdirectory("my kernels")' 'add_executable(app embedded.c)' \
        'target_link_libraries(app heat)' >project/CMakeLists.txt
    echo 'gk_add_kernels(heat SOURCES heat.gk DEFINES real=double)' >"project/my kernels/CMakeLists.txt"
    quietly cmake -G "Unix Makefiles" -S project -B out "-DCMAKE_PREFIX_PATH=$work/prefix"
    quietly cmake --build out
    prints "320 128 16" out/app
    quietly cmake --build out
    lacks 'Generating|Building|Linking' log
    echo 'const real RATE = 0.25;' >"project/my kernels/material.gk"
    quietly cmake --build out
    prints "256 0 64" out/app
}

# Generator expressions that give no value, one, or several.
test_configurations() {
    install_to "$work/prefix"
    mkdir -p project/{debug,release,empty}
    cp "$root"/examples/cmake/{embedded.c,heat.gk} project
    echo 'const real RATE = 0.125;' >project/release/material.gk
    echo 'const real RATE = 1;' >project/debug/material.gk
    cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(app C)
find_package(gk REQUIRED)
add_executable(app embedded.c)
set_target_properties(app PROPERTIES IMPORTS "${PROJECT_SOURCE_DIR}/empty;${PROJECT_SOURCE_DIR}/$<LOWER_CASE:$<CONFIG>>")
gk_add_kernels(app SOURCES heat.gk INCLUDE_DIRS "$<GENEX_EVAL:$<TARGET_PROPERTY:app,IMPORTS>>"
               DEFINES real=double $<$<CONFIG:Debug>:RATE=0.25> OPTIONS $<$<CONFIG:Debug>:--exact>)
END
    for configuration in "Release 320 128 16" "Debug 256 0 64"; do
        quietly cmake -S project -B out "-DCMAKE_PREFIX_PATH=$work/prefix" "-DCMAKE_BUILD_TYPE=${configuration%% *}"
        quietly cmake --build out
        prints "${configuration#* }" out/app
    done
}

test_make() {
    need make pkg-config
    install_to "$work/prefix"
    PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name gk.pc)")
    LD_LIBRARY_PATH=$(dirname "$PKG_CONFIG_PATH")
    export PKG_CONFIG_PATH LD_LIBRARY_PATH
    cp -r "$root/examples/cmake" project
    quietly make -C project
    prints "320 128 16" project/embedded
    make -qC project
    echo 'const real RATE = 0.25;' >project/other.gk
    sed -i s/material/other/ project/heat.gk
    rm project/material.gk
    quietly make -C project
    prints "256 0 64" project/embedded
    touch project/other.gk
    fails "" make -qC project

    readelf -d project/embedded >log
    logged "[libgk.so.$(pkg-config --modversion gk | cut -d. -f1,2)]"
    nm -D --defined-only "$LD_LIBRARY_PATH/libgk.so" | lacks -v ' gk_'
    nm -g --defined-only "$LD_LIBRARY_PATH/libgk.a" | grep ' [A-Z] ' | lacks -v ' (__odr_asan\.|___asan_)?(gki?_|globals)'
    strip -o stripped.so "$LD_LIBRARY_PATH/libgk.so"
    [ -n "${CFLAGS:-}" ] || [ "$(stat -c %s stripped.so)" -lt 1500000 ]

    # The manual has every option.
    for option in $(prefix/bin/gkc --help | grep -oE -- '--[a-z][a-z-]+'); do
        grep -qF -- "${option//-/\\-}" prefix/share/man/man1/gkc.1 || { echo "the manual lacks $option"; return 1; }
    done
}

test_packages() {
    need cpack dpkg-deb dpkg-shlibdeps file
    quietly cpack --config "$built/CPackConfig.cmake" -B "$work"
    dpkg-deb -x gk_*.deb deb
    dpkg-deb -f gk_*.deb Depends >log
    logged libc6
    mkdir tar
    tar -xzf gk-*.tar.gz -C tar --strip-components=1
    for prefix in deb/usr tar; do
        same "$($prefix/bin/gkc --version)" "$("$gkc" --version)"
        for name in libgk.a libgk.so gk.h gk.pc gk-config.cmake gkc.1 gk.vim; do
            [ -n "$(find $prefix -name $name)" ] || { echo "$prefix lacks $name"; return 1; }
        done
    done
}

test_fetch_content() {
    need git c++
    mkdir source
    for part in "$root"/*; do
        [ -e "$part/CMakeCache.txt" ] || [ "$part" = "${built%/*}" ] || cp -r "$part" source
    done
    quietly git -C source init -b main
    quietly git -C source add .
    quietly git -C source -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -m Source
    export CFLAGS=-O0 LDFLAGS=
    quietly cmake -S "$here/fetch" -B "my build" "-DGK_URL=file://$work/source" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    quietly cmake --build "my build"
    prints "a 10 b 32" "my build/app"
    lacks '"file": .*/gk-src/(tests|examples|mpi)/' "my build/compile_commands.json"
    lacks '^(GK_(CSV|GLFW|CMOCKA)|PNG|MPI)_' "my build/CMakeCache.txt"
    grep '"command": .*/app.dir/' "my build/compile_commands.json" | lacks ' -W|_XOPEN_SOURCE'
    quietly cmake --install "my build" --prefix "$work/prefix"
    [ ! -e prefix ]

    # A cross build must name a gkc, and then uses it.
    cross=(cmake -S "$here/fetch" -B cross "-DGK_URL=file://$work/source" -DCMAKE_SYSTEM_NAME=Linux -DGK_WITH_CUDA=OFF)
    fails "set GK_HOST_GKC" "${cross[@]}"
    quietly "${cross[@]}" "-DGK_HOST_GKC=$gkc"
    grep -rqF "$gkc" cross --include=build.ninja --include=build.make
}

# Builds parity.c with nvcc's launchers and with cubins, which needs no GPU. Running it does.
test_cuda() {
    [ -x "${CUDA_BIN:-}/nvcc" ] || skip "nvcc is not installed"
    "$gkc" "$here/plans.gk" -D T=float --checked --line-directives --host -o alone.cu
    "$gkc" "$here/plans.gk" -D T=float --embed --arch 80-virtual -o jit.gk.c
    "$CUDA_BIN/nvcc" -arch=compute_80 -code=compute_80 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -c alone.cu
    read -ra flags <<<"${CFLAGS:-}"
    cuda=$CUDA_BIN/..
    "${CC:-cc}" "${flags[@]}" -DON_CUDA -I. -I"$root/include" -I"$cuda/include" "$here/parity.c" jit.gk.c alone.o \
        "$built/libgk.a" -L"$cuda/lib64" -L"$cuda/lib" -lcudart_static -lstdc++ -lm -ldl -lpthread -lrt -o parity
    ./parity || exit
}

"test_$1"
