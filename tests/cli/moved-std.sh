#!/bin/sh
# The real compiler, but the executables that it writes say that a part of `std` has moved: in their
# debug info, the path $MOVED is in capitals.
rustc "$@" || exit
for word; do
    case $option in -o | --out-dir) output=$word ;; esac
    option=$word
done
[ -z "$output" ] || find "$output" -type f -perm -u+x -exec sed -i "s|$MOVED|\U&|g" {} +
