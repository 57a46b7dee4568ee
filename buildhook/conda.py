"""Installs conda-forge packages into a folder, with no conda on the machine."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import rattler


def install(specs: Sequence[str], prefix: Path) -> dict[str, Path]:
    """Returns each package's unpacked folder, which holds its licence texts."""

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False, execute_link_scripts=False)

    asyncio.run(solve_and_install())
    installed = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    return {record.name.normalized: Path(str(record.extracted_package_dir)) for record in installed}
