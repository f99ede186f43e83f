"""The command line: `python -m genesis_sensors run SCRIPT` and `python -m genesis_sensors replay FILE`."""

import argparse
from pathlib import Path

from .cli import drop_in, replay_command
from .cli.genesis_assets import find_assets
from .errors import GenesisException


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m genesis_sensors")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run a script that was written for Genesis")
    run.add_argument(
        "--assets", metavar="FOLDER", help="Genesis's files, if it is not installed; or set GENESIS_ASSETS"
    )
    run.add_argument("script")
    run.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    replay_command.add_arguments(commands.add_parser("replay", help="play a recorded replay, or write it as a GIF"))
    args = parser.parse_args()
    if args.command == "run":
        if not Path(args.script).is_file():
            parser.error(f"there is no script {args.script!r}")
        try:
            assets = find_assets(args.assets, Path(args.script).resolve())
        except GenesisException as error:
            parser.error(str(error))
        drop_in.run(args.script, args.arguments, assets)
        return
    try:
        replay_command.run(args)
    except GenesisException as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
