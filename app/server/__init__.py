"""Who may use the server, and what each user gets."""
