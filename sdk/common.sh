# What the build-LANGUAGE-app scripts share. They define `usage`, then source this file with their own arguments.
# It sets root (the SDK's), deps (its tools), app (the folder to build), output and work (a temporary folder).
# shellcheck shell=bash disable=SC2034

die() {
    printf '%s: %s\n' "$(basename "$0")" "$*" >&2
    exit 1
}

# Usage: need_tools GROUP TOOL...
need_tools() {
    local group=$1 tool
    shift
    for tool in "$@"; do
        command -v "$tool" >/dev/null || die "$(basename "$tool") is missing: run '$root/scripts/deps $group'"
    done
}

# Usage: gather_wit FOLDER [WASI_VERSION]
# Fills the folder with the app's world, and its deps/ with every package that the world may name.
gather_wit() {
    local out=$1 version=${2:-0.2.12} package
    rm -rf "$out"
    mkdir -p "$out/deps"
    cp "${wit_files[@]}" "$out"
    # Where the app has a folder named like one of ours, it wins.
    for package in "$root"/wit/* "$app"/deps/*; do
        rm -rf "$out/deps/$(basename "$package")"
        cp -rL "$package" "$out/deps"
    done
    # WASI is added only for a world that asks for it, since a second version of a package changes the generated names.
    if grep -qs "wasi:.*@$version" "${wit_files[@]}" && ! grep -rqs "package wasi:io@$version" "$out/deps"; then
        for package in "$deps"/wasi-wit/*.wit; do
            sed "s/0\.2\.12/$version/g" "$package" >"$out/deps/wasi-$version-$(basename "$package")"
        done
    fi
    # The tools refuse the byte order mark that some editors write.
    find "$out" -name '*.wit' -exec sed -i $'1s/^\xEF\xBB\xBF//' {} +
}

# Runs a tool and shows its output only if it fails, with the app's own paths for those of the gathered WIT.
quietly() {
    local log
    log=$(RUST_BACKTRACE=0 "$@" 2>&1) || die "${log//"$work/wit"/"$app"}"
}

case ${1:-} in
-h | --help) usage && exit 0 ;;
esac
[ $# -eq 1 ] || [ $# -eq 2 ] || { usage >&2 && exit 2; }
[ -d "$1" ] || die "'$1' is not a folder"

shopt -s nullglob
root=$(dirname "$(dirname "$(realpath "$0")")")
deps=${CLOISTER_DEPS:-$root/build/deps}
app=$(realpath "$1")
output=$(realpath -m "${2:-$(basename "$app").wasm}")
wit_files=("$app"/*.wit)
[ ${#wit_files[@]} -gt 0 ] || die "'$1' has no .wit file"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
