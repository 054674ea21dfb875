"""The public functions. Each imports its numerics when called, so that `import attnlaws` is light."""
