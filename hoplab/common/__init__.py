"""What every layer uses: errors, options, records, units, files, users' code and Numba."""
