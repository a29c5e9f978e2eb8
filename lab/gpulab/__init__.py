"""Real frameworks on a simulated driver: the oracle that gpuwhy is compared with."""
