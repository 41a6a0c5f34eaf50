from radiofix.cli import main

main(prog_name="radiofix")
