"""Which charts to read next, and what they will buy."""
