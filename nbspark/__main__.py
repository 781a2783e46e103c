from nbspark.cli import program

program()
