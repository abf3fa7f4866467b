from snsieve.cli.main import main

main()
