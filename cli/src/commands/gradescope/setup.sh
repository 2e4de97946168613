#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail

# Drop the languages that your class does not use, and add libraries such as python3-numpy.
apt-get update
# The newest JDK that the image offers, since students write for one newer than Ubuntu 22.04's default, 11.
jdk=$(apt-cache pkgnames openjdk- | grep -E '^openjdk-[0-9]+-jdk-headless$' | sort -V | tail -n 1)
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    python3 nodejs "$jdk" libgoogle-gson-java g++ make cmake nlohmann-json3-dev

install /autograder/source/turnstone /usr/local/bin/turnstone
if ! turnstone --version; then
    echo "turnstone was built for a newer Linux; make the autograder with a released turnstone, or choose a newer base image" >&2
    exit 1
fi
