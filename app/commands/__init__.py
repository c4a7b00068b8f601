"""What each subcommand does and prints. A module is imported only when it is needed."""
