"""spvbuild schema"""

import argparse
import json

from spvbuild.config.schema import json_schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Save it beside spvbuild.toml, and start that file with `#:schema ./spvbuild.schema.json`."
    )


def run(_options: argparse.Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return 0
