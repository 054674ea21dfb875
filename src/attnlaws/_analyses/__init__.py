"""The three analyses of users' own data. Each returns a table with a `reading` in plain words."""
