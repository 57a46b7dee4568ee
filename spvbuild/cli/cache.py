"""spvbuild cache"""

import argparse
import json

from spvbuild.cache.local import LocalStore, parse_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="stats")
    parser.add_argument("--json", action="store_true", help="print the statistics as JSON")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    stats = actions.add_parser("stats", help="show size and hits (the default)")
    stats.add_argument("--json", action="store_true", default=argparse.SUPPRESS)
    prune = actions.add_parser("prune", help="remove the least recently used entries")
    prune.add_argument("--max-size", metavar="SIZE", help="such as 500M; default: the cache's cap")
    actions.add_parser("clear", help="remove every entry")


def _megabytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB"


def _show(store: LocalStore, as_json: bool) -> None:
    sizes = [file.size for file in store.files()]
    counts = {"local hits": 0, "local misses": 0} | {k: n for k, n in store.totals().items() if k != "bytes"}
    if as_json:
        facts = {
            "folder": store.folder,
            "entries": len(sizes),
            "bytes": sum(sizes),
            "max_bytes": store.max_size,
        }
        print(json.dumps(facts | {name.replace(" ", "_"): count for name, count in counts.items()}))
        return
    size = f"{_megabytes(sum(sizes))} of {_megabytes(store.max_size)}"
    for name, value in {"folder": store.folder, "entries": len(sizes), "size": size, **counts}.items():
        print(f"{name:16}{value}")


def run(options: argparse.Namespace) -> int:
    store = LocalStore()
    if options.action in (None, "stats"):
        _show(store, options.json)
        return 0
    if options.action == "clear":
        count, size = store.clear()
    else:
        count, size = store.prune(
            parse_size(options.max_size, "--max-size") if options.max_size else store.max_size
        )
    print(f"removed {count} entries, {_megabytes(size)}")
    return 0
