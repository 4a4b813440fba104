from optest.cli.main import main

main(prog_name="optest")
