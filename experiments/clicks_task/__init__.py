"""The clicks task as it is played and stored."""
