"""The entry point, and the one place that turns an exception into a message."""

import os
import sys

from spvbuild.errors import SpvbuildError


def main(arguments: list[str]) -> int:
    try:
        from spvbuild.cli.parser import parse

        options = parse(arguments)
        return int(options.run(options))
    except SpvbuildError as error:
        print(f"spvbuild: error: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"spvbuild: error: {where}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def run() -> None:
    sys.exit(main(sys.argv[1:]))
