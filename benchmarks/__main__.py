"""python -m benchmarks [PART]...   The public data sets are read from TRUSTGRAPH_DATA, or downloaded."""

import subprocess
import sys

import click

PARTS = ["accuracy", "future", "diversity", "discovery", "people", "shilling", "walks", "inference"]
PARTS += ["models", "store", "attach", "commands", "serve", "soak", "shapes", "gpu"]


@click.command(help=f"Run the named benchmarks, or all of them: {', '.join(PARTS)}.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        click.echo(f"\n== {part}")
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)


main()
