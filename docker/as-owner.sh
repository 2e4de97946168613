#!/bin/sh
# as-owner.sh ARGUMENT...: runs `turnstone` as the owner of the working folder, which is the host's.
# So it can read the instructor's private files, and what it writes is for the instructor alone.
set -eu
umask 077

if [ $# = 2 ] && [ "$1" = backup ]; then
    # Only root can both read the server's store and write to the instructor's folder.
    turnstone "$@"
    if [ -f "$2" ]; then
        chown --no-dereference --reference=. -- "$2"
    fi
    exit
fi
if [ -e /data/admin.token ]; then
    TURNSTONE_ADMIN_TOKEN=$(cat /data/admin.token)
    export TURNSTONE_ADMIN_TOKEN
fi
exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups turnstone "$@"
