"""The live job: its session state and the page's control routes."""
