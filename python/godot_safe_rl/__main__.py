from godot_safe_rl.cli import main

main()
