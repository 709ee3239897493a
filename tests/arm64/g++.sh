#!/usr/bin/env bash
# The cross-compiler, for callers that expect to run what they link: a program is replaced by a script that starts qemu.
set -euo pipefail
aarch64-linux-gnu-g++ "$@"
[[ " $* " != *" -"[cE]" "* ]] || exit 0
while [ "$1" != -o ]; do shift; done
mv "$2" "$2.arm64"
# qemu keeps a record for every page that a program reserves, so the runtime must settle for fewer addresses.
printf '#!/usr/bin/env bash\nulimit -v 16000000\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu %q "$@"\n' "$(realpath "$2.arm64")" >"$2"
chmod +x "$2"
