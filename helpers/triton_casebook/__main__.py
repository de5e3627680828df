from triton_casebook.cli import main

main()
