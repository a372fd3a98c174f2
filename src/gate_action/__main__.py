from gate_action.cli import main

main()
