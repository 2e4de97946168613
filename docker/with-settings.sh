#!/bin/sh
# with-settings.sh COMMAND...: runs a command as the server's user, in a folder that mirrors /tournaments.
# The settings and the PEM files are copied for that user, so on the host they can stay private.
set -eu
umask 077

copy_settings() {
    for file in /tournaments/server.toml /tournaments/*.pem; do
        name=$(basename "$file")
        if [ -f "$file" ] && { [ -L "$name" ] || ! cmp -s "$file" "$name"; }; then
            install -o 10001 -m 400 "$file" .draft && mv .draft "$name"
        fi
    done
}

rm -rf /run/settings
install -d -m 755 /run/settings
cd /run/settings
ln -s /tournaments/* .
copy_settings
# A renewed certificate needs no restart.
while sleep 5; do copy_settings || true; done &
exec setpriv --reuid 10001 --regid 10001 --clear-groups "$@"
