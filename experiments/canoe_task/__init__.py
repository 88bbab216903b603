"""The canoe task as it is played and stored."""
