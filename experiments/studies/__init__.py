"""A study as a folder: its plan, its people, and what each is to do next."""
