from steadybrush.cli import main

main()
