"""ExecuTorch's own operator tests, taken from its installed wheel and run against Paddock."""
