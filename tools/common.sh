# shellcheck shell=bash
# What the scripts in tools/ share: installing what is missing on Debian 12, and configuring build/. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mlnc-tools
export CCACHE_BASEDIR=$root # so that a copy of the project in another folder finds what this one compiled
export CCACHE_SLOPPINESS=pch_defines,time_macros # ccache needs this to accept precompiled headers
export CCACHE_DEPEND=1 # or a miss also runs the preprocessor, which gains nothing from those headers
export ORT_DISABLE_TELEMETRY=1 # or ONNX Runtime reports its use over the network
unset PYTHONDONTWRITEBYTECODE # packages are installed without bytecode

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# with_huge_pages COMMAND... spares clang most of its page faults. Tests run without it, as users' programs do.
with_huge_pages() {
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000 "$@"
}

# Without a terminal for debconf to ask on.
apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"
}

# Debian 12 has LLVM 22 only in its security suite. The installer and the official images list that, but debootstrap
# does not. It lies beside the main suite's mirror.
update_package_lists() {
    apt_get update
    local mirror file=/etc/apt/sources.list.d/bookworm-security.list
    [[ -z $(apt-cache search --names-only '^libllvm22$') && ! -e $file ]] || return 0
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
    [[ -n $mirror ]] || return 0
    echo "Adding Debian's security suite, which has LLVM 22, as $file"
    echo "deb ${mirror%/}-security bookworm-security main" | as_root tee "$file"
    apt_get update || { as_root rm "$file" && false; }
}

# install_packages NAME... installs those of the Debian packages that are missing.
install_packages() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}"
    update_package_lists
    apt_get install --no-install-recommends "${missing[@]}"
}

# unpack_package NAME puts a Debian package's files in $cache/NAME, where installing it would also start a server.
unpack_package() {
    [[ ! -d $cache/$1 ]] || return 0
    local scratch
    mkdir -p "$cache"
    scratch=$(mktemp --directory --tmpdir="$cache")
    apt_get update
    (cd "$scratch" && apt-get --quiet download "$1")
    dpkg-deb --extract "$scratch"/*.deb "$scratch/files"
    mv "$scratch/files" "$cache/$1"
    rm -r "$scratch"
}

# What libmln, mln-run and the Python package are built with.
install_runtime_build_packages() {
    install_packages cmake ninja-build g++ libcli11-dev libfmt-dev libspdlog-dev libxxhash-dev nlohmann-json3-dev \
        python3-dev libdlpack-dev libminizip-dev zlib1g-dev
}

install_build_packages() {
    install_runtime_build_packages
    install_packages ccache clang-22 lld-22 llvm-22-dev liblld-22-dev libzstd-dev libcurl4-openssl-dev \
        libgmp-dev libisl-dev libtomlplusplus-dev libflatbuffers-dev libonnx-dev libprotobuf-dev libssl-dev
}

# What mlnc runs to build orchestration, and what the native providers under manifests/ link to.
install_application_packages() {
    install_packages wabt wasi-libc libc++-22-dev-wasm32 libclang-rt-22-dev-wasm32 \
        libjpeg-dev libpng-dev libpcre2-dev libutf8proc-dev
}

install_test_packages() {
    install_application_packages
    install_packages git clang-tidy-22 libgtest-dev libgmock-dev libvalijson-dev qemu-user qemu-system-arm \
        libc6-dev-arm64-cross libgcc-12-dev-arm64-cross libclang-rt-22-dev
    install_packages chromium graphviz jq make
    install_packages dpkg-dev file fish man-db pkgconf strace zsh
}

# make_python_environment NAME FILE makes the virtual environment $cache/NAME with tools/FILE, unless it is up to date.
make_python_environment() {
    local environment=$cache/$1 requirements=$root/tools/$2
    if ! cmp --silent "$requirements" "$environment/requirements.txt"; then
        install_packages python3-venv ca-certificates
        echo "Installing tools/$2 in $environment"
        /usr/bin/python3 -m venv "$environment"
        # Most of the modules are never imported. Python compiles the rest when they first are.
        "$environment/bin/pip" install --quiet --no-cache-dir --no-compile --requirement "$requirements"
        cp "$requirements" "$environment/requirements.txt"
    fi
}

# Puts a virtual environment with tools/requirements.txt first on PATH, making it if need be.
use_python_environment() {
    make_python_environment venv requirements.txt
    export PATH=$cache/venv/bin:$PATH
}

# precompile FILE 'FLAG...' HEADER... makes FILE.pch of these system headers and the common ones, unless it exists.
precompile() {
    [[ ! -f $1.pch ]] || return 0
    local flags
    read -ra flags <<<"$2"
    printf '#include <%s>\n' algorithm cmath deque filesystem functional map memory numeric optional set span string \
        unordered_map variant vector fmt/format.h "${@:3}" >"$1.hpp"
    clang++-22 -std=c++20 "${flags[@]}" -fPIC -DFMT_SHARED -DGTEST_HAS_PTHREAD=1 \
        -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header "$1.hpp" -o "$1.pch"
}

# configure OPTION... configures build/, or the folder that a -B among them names.
configure() {
    cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING \
        -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
        -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld "$@"
}

# build_mlnc PROGRAM... builds only these of build/bin. A build/ that is already configured keeps its options.
build_mlnc() {
    install_build_packages
    [[ -f $root/build/build.ninja ]] || configure -DMLN_TESTS=OFF
    with_huge_pages cmake --build "$root/build" --parallel "$(nproc)" --target "$@"
}

# Prints a folder for precompiled headers, which changes with the packages that they come from.
precompiled_folder() {
    echo "$cache/precompiled-$(dpkg-query --show clang-22 'libstdc++*-dev' libc6-dev libfmt-dev libgmock-dev |
        sha256sum | cut -c1-16)"
}

# Configures build/ with the tests, and with warnings as errors.
configure_with_tests() {
    install_build_packages
    install_test_packages
    local folder
    folder=$(precompiled_folder)
    mkdir -p "$folder"
    precompile "$folder/library" -O2
    precompile "$folder/test" -O0 gmock/gmock.h
    configure -DMLN_TESTS=ON -DMLN_WERROR=ON -DMLN_PRECOMPILED="$folder"
}

# Configures build-sanitize/ with the tests and the fuzz targets, under ASan and UBSan.
configure_sanitized() {
    install_build_packages
    install_packages clang-tidy-22 libclang-rt-22-dev libgmock-dev libgtest-dev libvalijson-dev llvm-22
    local folder checks="-D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link"
    folder=$(precompiled_folder)/sanitize
    mkdir -p "$folder"
    precompile "$folder/library" "-O1 $checks"
    precompile "$folder/test" "-O0 $checks" gmock/gmock.h
    configure -B "$root/build-sanitize" -DMLN_TESTS=ON -DMLN_SANITIZE=ON -DMLN_PRECOMPILED="$folder"
}

# Lets the programs of build-sanitize/ compile and run packages, which need the sanitizers' runtime as their SDK does.
use_sanitizers() {
    local runtime
    runtime=$(clang++-22 -print-file-name="libclang_rt.asan-$(uname -m).so")
    export CXX="clang++-22 -fsanitize=address,undefined -shared-libsan -fuse-ld=lld -Wl,-rpath,${runtime%/*} -Qunused-arguments"
    # Tests crash children on purpose, and look for the signal. Status 1 would pass for a refusal.
    export ASAN_OPTIONS=handle_segv=0:exitcode=99 UBSAN_OPTIONS=print_stacktrace=1:exitcode=99
}
