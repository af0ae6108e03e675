from followspot.cli.main import main

main()
