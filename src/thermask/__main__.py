from thermask.cli import main

main()
