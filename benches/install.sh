#!/usr/bin/env bash
# Checks that the command works when installed from a git URL, and from the output of
# `cargo package`, with the checkout deleted. It tests the last commit, not the working tree.
#
# Usage: benches/install.sh [FLAGS FOR cargo install]
#
# It builds the command twice, so CI does not run it. To save time, pass `--debug`.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Never an old target folder: `cargo install --git` would take another checkout's crates for fresh.
export CARGO_TARGET_DIR=$work/target

git clone --quiet "$repository" checkout
git -C checkout archive HEAD examples | tar --extract

cargo install --locked --root from-git --git "file://$work/checkout" cargo-racefuzz "$@"

# Verifying is left to the installation below, which unlike `cargo package` cannot be given stale
# siblings of the same version.
(cd checkout && cargo package --workspace --no-verify --target-dir "$work/packaged")
rm -rf checkout
mkdir unpacked
for crate in packaged/package/*.crate; do
    tar --extract --file "$crate" --directory unpacked
done

# The unpacked siblings stand in for the registry's.
patches=()
for folder in "$work"/unpacked/racefuzz-*; do
    name=$(basename "$folder")
    patches+=(--config "patch.crates-io.${name%-[0-9]*.*.*}.path='$folder'")
done
cargo install --locked --root from-package --path unpacked/cargo-racefuzz-* "${patches[@]}" "$@"
rm -rf packaged unpacked

failed=0
for root in from-git from-package; do
    status=0
    (cd examples/bank && PATH="$work/$root/bin:$PATH" cargo racefuzz test) || status=$?
    if ((status == 1)); then
        echo "$root: ok"
    else
        echo "$root: FAILED: expected a finding and exit status 1, got $status"
        failed=1
    fi
done
exit "$failed"
