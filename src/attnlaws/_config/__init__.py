"""From YAML to validated studies and their runs."""
