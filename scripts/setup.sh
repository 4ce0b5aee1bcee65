# Sourced by the scripts beside it, from the repository's root: installing what is missing, and building.
# shellcheck shell=bash disable=SC2034

has_command() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | "${CC:-cc}" -E - >/dev/null 2>&1; }
has_library() { [[ $("${CC:-cc}" -print-file-name="$1" 2>/dev/null) == /* ]]; }
has_module() { python3 -c "import $1" 2>/dev/null; }
has_file() { compgen -G "$1" >/dev/null; }

# Each line is a Debian package, and a test of whether the machine has what it gives.
TO_BUILD="
build-essential has_command make
build-essential has_command ${CC:-cc}
cmake has_command cmake
bison has_command bison
re2c has_command re2c
pkg-config has_command pkg-config
libxxhash-dev has_header xxhash.h
opencl-c-headers has_header CL/cl.h
libpng-dev has_header png.h
libcsv-dev has_header csv.h
libdlpack-dev has_header dlpack/dlpack.h
libcmocka-dev has_header cmocka.h
ocl-icd-opencl-dev has_library libOpenCL.so
pocl-opencl-icd has_file /etc/OpenCL/vendors/*.icd"

TO_TEST="
build-essential has_command c++
python3 has_command python3
python3-numpy has_module numpy
python3-pil has_module PIL
git has_command git
file has_command file
clang has_command clang
oclgrind has_command oclgrind
libglfw3-dev has_header GLFW/glfw3.h
libstb-dev has_header stb/stb_easy_font.h
libgl1-mesa-dri has_file /usr/lib/*/dri/swrast_dri.so
libegl-dev has_header EGL/egl.h
libegl-mesa0 has_library libEGL_mesa.so.0
libopengl-dev has_library libOpenGL.so
libopenmpi-dev has_command mpicc
openmpi-bin has_command mpirun
xvfb has_command Xvfb
xauth has_command xauth
xdotool has_command xdotool
locales has_file /usr/share/i18n/locales/de_DE"

install_missing() {
    local missing=() sudo=() package test argument
    while read -r package test argument; do
        [[ -z $package || " ${missing[*]} " == *" $package "* ]] || "$test" "$argument" || missing+=("$package")
    done <<<"$1"
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    if ! has_command apt-get || ! has_command "${sudo[0]:-apt-get}"; then
        echo "Install these packages, or your system's equivalents, and run this again: ${missing[*]}" >&2
        return 1
    fi
    echo "Installing: ${missing[*]}"
    # One unreachable source of packages need not stop the others.
    "${sudo[@]}" apt-get update -qq || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

JOBS=$(getconf _NPROCESSORS_ONLN)
BUILD=${GK_BUILD_DIR:-build}

# configure FOLDER [CMAKE OPTIONS...]
configure() { cmake -S . -B "$@" --log-level=WARNING; }
