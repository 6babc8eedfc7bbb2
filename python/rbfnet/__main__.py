from ._cli.command import main

main()
