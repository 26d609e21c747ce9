#!/bin/sh
# Answers `rustc -vV` for a compiler that is not installed.
echo "host: $FAKE_HOST"
echo "release: $FAKE_RELEASE"
