"""From stored runs to a summary and a fit of each study."""
