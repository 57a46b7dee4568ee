from spvbuild.cli.main import run

run()
