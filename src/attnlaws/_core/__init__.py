"""What every layer shares: settings, typed results and their arrays."""
