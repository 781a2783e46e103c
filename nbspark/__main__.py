from nbspark.cli import main

main()
