"""The parts of scripts/rerun_paper.py."""
