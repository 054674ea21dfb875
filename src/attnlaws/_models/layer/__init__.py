"""A layer of several heads with value maps. It is built from attention's parts."""
