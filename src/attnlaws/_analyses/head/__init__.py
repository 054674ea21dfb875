"""One real head as the target of an attention problem, on its real tokens."""
