#!/bin/sh
# as-owner.sh ARGUMENT...: runs `turnstone` as the owner of the working folder, which is the host's.
# So it can read the hand-ins, and what it writes belongs to the instructor.
set -eu

if [ -e /data/admin.token ]; then
    TURNSTONE_ADMIN_TOKEN=$(cat /data/admin.token)
    export TURNSTONE_ADMIN_TOKEN
fi
exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups turnstone "$@"
