"""The theory of any head, with a matrix side that is solved numerically.

The whitened matrix has two channels, its symmetric and its antisymmetric part. Each acts as a tied
head's matrix does. Inner products are ⟨A, B⟩ = Tr AᵀB/d. docs/heads.md has the equations.
"""
