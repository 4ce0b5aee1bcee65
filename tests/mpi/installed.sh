#!/usr/bin/env bash
# installed.sh BUILD_DIR MPICC MPIRUN...: builds the MPI example against an installed package, both ways, and runs it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$here/../../examples/interop"

cmake --install "$1" --prefix "$work/prefix"
cmake -S "$here/consumer" -B "$work/build" "-DCMAKE_PREFIX_PATH=$work/prefix"
cmake --build "$work/build"
"${@:3}" "$work/build/heat"

package=$(find "$work/prefix" -name gk.pc)
read -ra flags <<<"${CFLAGS:-} $(pkg-config --cflags --libs "$package")"
"$2" mpi_heat.c -lgk_mpi "${flags[@]}" -lm -o "$work/heat"
LD_LIBRARY_PATH=$(pkg-config --variable=libdir "$package") "${@:3}" "$work/heat"
