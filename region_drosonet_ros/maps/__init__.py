"""What a map holds, how it changes, and its formats on disk."""
