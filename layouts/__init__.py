"""Linear layouts over GF(2), and the hardware's tiles in those terms. Knows no IR."""
