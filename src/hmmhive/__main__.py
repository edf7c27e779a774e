from hmmhive.cli.main import main

main()
