"""The paper's two-alternative forced-choice experiment."""
