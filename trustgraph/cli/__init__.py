"""The command line. Each command parses, calls the Python API, and prints; heavy imports wait until it runs."""

import gc
import sys
import warnings

import click

from trustgraph.cli import answers, attach, data, db, demo, discovery, edits, models, network, serve
from trustgraph.cli.evaluate import evaluate, experiment
from trustgraph.cli.output import ProgressDisplay, note
from trustgraph.errors import InvalidDataWarning, TrustgraphError
lazy from trustgraph._util.progress import listener


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except TrustgraphError as error:
            note(f"Error: {error}")
        except OSError as error:
            note(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--demo", "in_demo", is_flag=True, help="Use the demo's graph, not your own.")
@click.version_option(package_name="trustgraph")
def main(in_demo: bool) -> None:
    """Recommendations from ratings and trust, on Neo4j. Start with `trustgraph demo`.

    With NEO4J_URI set, that server is used. Otherwise a local one starts on first need, in TRUSTGRAPH_HOME.
    """
    gc.set_threshold(50_000)  # rows from Neo4j are millions of lists, which the collector would search over and over
    context = click.get_current_context()
    token = listener.set(ProgressDisplay())
    context.call_on_close(lambda: listener.reset(token))
    context.with_resource(warnings.catch_warnings(action="default", category=InvalidDataWarning))
    warnings.showwarning = lambda message, *where: note(str(message))


for command in (
    *(demo.demo, db.db, data.load, data.status, data.export, answers.predict, answers.recommend),
    *(attach.attach, attach.detach, models.fit, models.models, serve.serve),
    *(discovery.similar, discovery.trending, discovery.people, discovery.friends, discovery.suspects),
    *(network.infer, network.cluster, evaluate, experiment),
    *(edits.rate, edits.unrate, edits.trust, edits.untrust, edits.forget),
    *(edits.see, edits.unsee, edits.dismiss, edits.undismiss, edits.put_item, edits.delete_item),
    *(edits.vouch, edits.discount, edits.clear_verdict),
):
    main.add_command(command)
