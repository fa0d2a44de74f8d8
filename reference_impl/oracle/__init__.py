"""Recurrent networks in NumPy float64, written from their equations.

Everything here can be differentiated with autograd, and nothing imports a framework.
"""
