#!/bin/sh
# The real compiler, claiming another release and host.
[ "$1" = -vV ] || exec rustc "$@"
rustc -vV | sed "s/^host: .*/host: $FAKE_HOST/; s/^release: .*/release: $FAKE_RELEASE/"
