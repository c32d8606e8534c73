"""What both games use: kernels and their compiler, threads, arrays, text and findings."""
