"""The `followspot` command. Each subcommand imports only what it uses."""
