"""Where spvbuild keeps things."""

import os
import sys

PACKAGE = os.path.dirname(os.path.abspath(__file__))
BUNDLED = os.path.join(PACKAGE, "_bundled")


def cache_folder() -> str:
    # Not platformdirs: importing it takes as long as the rest of a no-op build.
    if chosen := os.environ.get("SPVBUILD_CACHE_DIR"):
        return os.path.abspath(chosen)
    per_user = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(per_user), "spvbuild")
