from trustgraph.cli import main

main(prog_name="trustgraph")
