"""Sources that run in real time: cameras, microphones, streams and paced files."""
