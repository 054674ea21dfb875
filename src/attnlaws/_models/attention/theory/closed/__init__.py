"""The closed forms: one channel, and a matrix side that is a function of a spectrum."""
