from magallanes.cli import main

main()
