"""The limit of large d for a layer. It is derived for this project, and is in neither paper."""
