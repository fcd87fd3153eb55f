"""Frame in, stylized frame out: resizing, scene cuts, inference and compositing."""
