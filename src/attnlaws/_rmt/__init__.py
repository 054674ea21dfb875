"""Free probability: laws, their free convolutions, edges and outliers."""
