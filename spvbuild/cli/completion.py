"""spvbuild completion"""

import argparse

import shtab

from spvbuild.cli.parser import COMMANDS, make_parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(options: argparse.Namespace) -> int:
    print(shtab.complete(make_parser(COMMANDS), options.shell))
    return 0
