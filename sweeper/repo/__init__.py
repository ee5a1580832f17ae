"""Reading a repository: its files, their roles, its history and its owners. None of its code runs."""
