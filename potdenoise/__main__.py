from potdenoise.cli import main

main()
