"""spvbuild optimize"""

import argparse
import os
import sys

from spvbuild.cli.selection import add_file_arguments, file_template, overrides_of
from spvbuild.cli.side_files import write_side_file
from spvbuild.engine.devices import DeviceCheck
from spvbuild.engine.result import group_messages
from spvbuild.engine.scheduler import open_scheduler
from spvbuild.engine.single import produce_checked
from spvbuild.errors import UsageError
from spvbuild.files import Files
from spvbuild.locations import PACKAGE, cache_folder
from spvbuild.outputs.depfile import depfile
from spvbuild.sources.names import display_path
from spvbuild.sources.tree import SourceTree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN")
    parser.add_argument("-o", "--output", required=True, metavar="OUT")
    parser.add_argument("-c", "--config", metavar="FILE", help="take settings from a target of this config")
    parser.add_argument("-t", "--target", help="a target of the config, or without one a preset")
    parser.add_argument(
        "--device", action="append", help="a device that must run the shader; may be repeated"
    )
    parser.add_argument("--depfile", metavar="FILE", help="write the files read, for ninja, CMake or make")
    add_file_arguments(parser)


def _dependencies(files: Files, written: list[str]) -> list[str]:
    """The files read. Where a header was looked for in vain, the folder stands in: it changes if one appears."""
    found: dict[str, None] = {}
    for path, (_, content) in files.contents.items():
        while content is None and not os.path.isdir(path):
            path = os.path.dirname(path)
        # A folder that this very command writes to would always look newer than the output.
        is_written = any(os.path.dirname(output) == path for output in written)
        if not is_written and not path.startswith((PACKAGE + os.sep, cache_folder() + os.sep)):
            found[display_path(path)] = None
    return list(found)


def run(options: argparse.Namespace) -> int:
    files = Files()
    overrides = overrides_of(options) | ({"devices": options.device} if options.device else {})
    template = file_template(files, overrides, options.config, options.target)
    if not os.path.isfile(options.input):
        raise UsageError(f"{options.input}: no such file")
    job = template.job(os.path.abspath(options.input))._replace(target=options.target or "")
    # What the unnamed local driver reads is no input: it decides neither the bytes nor success.
    devices = DeviceCheck(template.target, Files() if template.target.devices is None else files)
    with open_scheduler(1) as scheduler:
        product = produce_checked(job, SourceTree(template.config.root, files), devices, scheduler)
    for message in group_messages([(job, product.diagnostics)], template.config.root):
        print(message, file=sys.stderr)
    for warning in scheduler.warnings():
        print(warning.format(), file=sys.stderr)
    if product.optimized is None:
        return 1
    written = [os.path.abspath(path) for path in (options.output, options.depfile) if path]
    if len(set(written)) < len(written):
        raise UsageError(f"{options.output} is both the output and the depfile")
    if options.depfile:
        programs = [path for path, _ in job.compiler.parts] if job.compiler else []
        content = depfile(options.output.replace(os.sep, "/"), _dependencies(files, written) + programs)
        write_side_file(written[1], content, files.contents)
    # Even if it is unchanged: the calling tool goes by timestamps, and would run this again.
    write_side_file(written[0], product.optimized.data, files.contents)
    return 0
